"""The files that must not ship by accident."""

import re

_SECRET_NAME = re.compile(
    r"(?!.*[._-](?:example|sample|template|dist)$|(?:example|sample|template)\.env$)"
    r"(?:\.env(?:rc)?(?:[._~-].*)?|.*\.env|\.dev\.vars.*)"
    r"|\.netrc|\.pypirc|\.git-credentials|\.claude\.json|\.\w+_history"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|.*\.(?:p12|pfx|jks|ppk)",
    re.IGNORECASE,
)
# A header alone is documentation. A key has a long run of base64 after it, in JSON too.
_PEM_KEY = re.compile(rb"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[A-Z][\w-]+: .*)*+[\w+/]{60}")
# In DER, a private key is a sequence that starts with its version number.
_DER_KEY = re.compile(rb"\x30(?:[\x20-\x7f]|\x81.|\x82..)\x02\x01[\x00\x01]", re.DOTALL)
_NPM_TOKEN = re.compile(rb"_(?:auth|authToken|password) *= *[^$\s]")


def has_secret_name(path: str) -> bool:
    return _SECRET_NAME.fullmatch(path.rpartition("/")[2]) is not None


def holds_secret(path: str, content: bytes) -> bool:
    if path.endswith(".npmrc"):
        return _NPM_TOKEN.search(content) is not None
    return bool(_DER_KEY.match(content) or (b"PRIVATE KEY" in content and _PEM_KEY.search(content)))
