"""The files that must not ship by accident."""

import re

_SECRET_NAME = re.compile(
    r"(?!.*\b(?:example|sample|template|dist)\b)(?:\.env(?:rc|[.-].*)?|.*\.env)"
    r"|\.netrc|\.pypirc|\.git-credentials|id_(?:rsa|dsa|ecdsa|ed25519)|.*\.(?:p12|pfx|jks|ppk)",
    re.IGNORECASE,
)
# A header alone is documentation. A key has a long run of base64 after it, in JSON too.
_KEY_BODY = re.compile(rb"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[A-Z][\w-]+: .*)*+[\w+/]{60}")


def has_secret_name(path: str) -> bool:
    return _SECRET_NAME.fullmatch(path.rpartition("/")[2]) is not None


def holds_private_key(content: bytes) -> bool:
    return b"PRIVATE KEY" in content and _KEY_BODY.search(content) is not None
