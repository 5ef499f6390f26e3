"""A repository's URL as it may be shown to anyone."""

import re

_FORGE = re.compile(
    r"(?:https://|(?:ssh://)?git@)(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)[:/]"
    r"(?!\d+/)(.+?)(?:\.git)?/?"
)


def without_credentials(url: str) -> str:
    """A token can be the password, part of the query or, except over SSH, the user name."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        return url
    authority, slash, path = rest.partition("/")
    login, _, host = authority.rpartition("@")
    user = f"{login.partition(':')[0]}@" if login and "ssh" in scheme else ""
    return f"{scheme}://{user}{host}{slash}{path}".partition("?")[0]


def public_url(url: str) -> str:
    """One spelling for a well-known forge, whether the remote is SSH on a laptop or HTTPS in CI."""
    url = without_credentials(url)
    return f"https://{forge[1]}/{forge[2]}.git" if (forge := _FORGE.fullmatch(url)) else url
