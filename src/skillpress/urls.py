"""A repository's URL as it may be shown to anyone."""

import re

_FORGE = re.compile(
    r"(?:https://|(?:ssh://)?git@)(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)[:/]"
    r"(?!\d+/)(.+?)(?:\.git)?/?"
)


def without_credentials(url: str) -> str:
    """Over HTTP the user name may itself be a token."""
    return re.sub(r"^(https?://)[^/]*@|^(\w+://[^/:@]*):[^/]*(?=@)", r"\1\2", url)


def public_url(url: str) -> str:
    """One spelling for a well-known forge, whether the remote is SSH on a laptop or HTTPS in CI."""
    url = without_credentials(url)
    return f"https://{forge[1]}/{forge[2]}.git" if (forge := _FORGE.fullmatch(url)) else url
