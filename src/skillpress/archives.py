"""A bundle as a zip and a tar.gz. The same files give the same bytes, on any day and account."""

import gzip
import hashlib
import io
import os
import re
import stat
import tarfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from skillpress.bundle import Bundle
from skillpress.files import File, Plan, text_file
from skillpress.problems import WrongCallError

CHECKSUMS = "SHA256SUMS"
_ZIP_TIMES = range(315_532_800, 4_354_819_200)  # A zip has dates from 1980 to 2107.
_LEVEL = 6


def archives(bundles: list[Bundle]) -> Plan:
    """Every bundle's archives, and their checksums."""
    moment = _moment()
    plan: Plan = {}
    # Compressing releases the interpreter lock.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for own in pool.map(lambda bundle: _archives_of(bundle, moment), bundles):
            plan |= own
    sums = (f"{hashlib.sha256(plan[name].read()).hexdigest()}  {name}\n" for name in sorted(plan))
    return plan | {CHECKSUMS: text_file("".join(sums))}


def _archives_of(bundle: Bundle, moment: int) -> Plan:
    version = re.sub(r"[^\w.+-]", "_", bundle.plugin.version)
    stem = f"{bundle.plugin.name}-{version}-{bundle.harness.name}"
    files = dict(sorted(bundle.files.items()))
    packed = {"zip": _zip(files, moment), "tar.gz": _tar_gz(files, moment)}
    names = {f"{stem}.{kind}": kind for kind in packed}
    for prefix, kind in bundle.harness.install.release_copies.items():
        names[f"{prefix}.{stem}.{kind}"] = kind
    return {name: File(packed[kind], len(packed[kind])) for name, kind in names.items()}


def _moment() -> int:
    given = os.environ.get("SOURCE_DATE_EPOCH") or "0"
    if not given.isdecimal() or int(given) >= _ZIP_TIMES.stop:
        raise WrongCallError(f"SOURCE_DATE_EPOCH is `{given}`, not a time in seconds since 1970.")
    return max(int(given), _ZIP_TIMES.start)


def _mode(file: File) -> int:
    return 0o755 if file.executable else 0o644


def _zip(files: Plan, moment: int) -> bytes:
    buffer, date = io.BytesIO(), time.gmtime(moment)[:6]
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, file in files.items():
            member = zipfile.ZipInfo(path, date)
            member.create_system = 3  # Only for Unix do readers look at the mode.
            member.external_attr = (stat.S_IFREG | _mode(file)) << 16
            archive.writestr(member, file.read(), zipfile.ZIP_DEFLATED, _LEVEL)
    return buffer.getvalue()


def _tar_gz(files: Plan, moment: int) -> bytes:
    plain, buffer = bytearray(), io.BytesIO()
    for path, file in files.items():
        content = file.read()
        plain += _tar_header(path, len(content), _mode(file), moment) + content
        plain += bytes(-len(plain) % tarfile.BLOCKSIZE)
    plain += bytes(2 * tarfile.BLOCKSIZE)
    plain += bytes(-len(plain) % tarfile.RECORDSIZE)
    with gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=_LEVEL, mtime=0) as compressed:
        compressed.write(plain)
    return buffer.getvalue()


@cache
def _tar_header(path: str, size: int, mode: int, moment: int) -> bytes:
    """Slow to make, and most are the same for every harness."""
    member = tarfile.TarInfo(path)
    member.size, member.mode, member.mtime = size, mode, moment
    return member.tobuf(tarfile.PAX_FORMAT, "utf-8")
