"""The connection to an object store: its URI, its secrets, and patience with its failures."""

from __future__ import annotations

import errno
import math
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlencode

SCHEMES = ("s3", "gs", "gcs", "abfs", "abfss", "hdfs", "viewfs")
URI = re.compile(
    # `Path` leaves one slash of the two. A secret key may have slashes, and HDFS has a port where others have a secret.
    rf"(?i)(?P<scheme>(?:{'|'.join(SCHEMES)})(?=:/)|[a-z][a-z0-9+]+(?=://))://?"
    r"(?:(?<!hdfs://)(?P<user>[^/:@]*):(?P<password>[^?]*)@)?(?P<host>[^/?]*)(?P<key>[^?]*)(?:\?(?P<query>.*))?"
)
S3_OPTIONS = ("region", "scheme", "endpoint_override", "tls_ca_file_path")
PUBLIC_OPTIONS = (*S3_OPTIONS, "location", "project_id", "blob_storage_authority", "dfs_storage_authority", "user")
"""Any other may be a secret, as are the parts of Azure's signatures."""
CONNECT_TIMEOUT_S, STALL_TIMEOUT_S = 5, 30
FIRST_WAIT_S, LONGEST_WAIT_S, LULL_S = 0.25, 5.0, 60.0

Result = TypeVar("Result")


class LocationError(ValueError):
    """A URI is malformed. The message does not quote it."""


class StoreError(OSError):
    """The message names the bucket and the cause."""


@dataclass(order=True, unsafe_hash=True)
class Bucket:
    scheme: str
    host: str
    options: tuple[tuple[str, str], ...]
    _login: tuple[str, ...] = field(compare=False, repr=False)
    _secret_options: tuple[tuple[str, str], ...] = field(compare=False, repr=False)
    patience_s: float = field(default=0.0, compare=False)
    """How long the store may fail. None at first, when a failure is most likely a mistake."""
    warn: Callable[[str], None] = field(default=lambda _: None, compare=False, repr=False)
    _gave_up_at: float = field(default=-math.inf, compare=False)
    _warned_at: float = field(default=-math.inf, compare=False)
    _is_hurried: bool = field(default=False, compare=False)
    _last_failure: str | None = field(default=None, compare=False)
    """Kept only in a hurry."""

    @classmethod
    def named_in(cls, uri: re.Match[str]) -> Bucket:
        scheme, options = uri["scheme"].lower(), parse_qsl(uri["query"] or "", keep_blank_values=True)
        if scheme not in SCHEMES:
            raise LocationError(
                f"{scheme}:// is no place for results. Name a folder, or use one of {', '.join(SCHEMES)}."
            )
        if not uri["host"] or (scheme == "s3" and not re.fullmatch(r"[\w.-]+", uri["host"])):
            raise LocationError(f"the URI needs a bucket, as in {scheme}://bucket/runs?endpoint_override=HOST:PORT")
        if scheme == "s3" and (unknown := [name for name, _ in options if name not in S3_OPTIONS]):
            raise LocationError(f"{unknown[0]!r} is no option of an S3 URI, which are {', '.join(S3_OPTIONS)}")
        public = tuple(option for option in options if option[0] in PUBLIC_OPTIONS)
        secret = tuple(option for option in options if option not in public)
        return cls(scheme, uri["host"], public, () if uri["user"] is None else uri.group("user", "password"), secret)

    def uri(self, key: str = "") -> str:
        """Without the secrets."""
        return f"{self.scheme}://{self.host}{key.rstrip('/')}?{urlencode(self.options, safe=':/')}".rstrip("?")

    @cached_property
    def root(self) -> str:
        return self.ask(lambda _: self._opened[1].rstrip("/"))

    def wait_up_to(self, patience_s: float) -> None:
        self.patience_s, self._is_hurried, self._last_failure = patience_s, False, None

    def hurry(self) -> None:
        """After its next failure the store is asked nothing more: a stalled one takes long to fail each request."""
        self.patience_s, self._is_hurried = 0.0, True

    def ask(self, request: Callable[[Any], Result]) -> Result:
        """`request` gets the `pyarrow.fs.FileSystem`, and must bear being repeated."""
        began, wait_s = time.monotonic(), FIRST_WAIT_S
        while not self._last_failure:
            try:
                return request(self._opened[0])
            except (OSError, ValueError, NotImplementedError) as error:
                if isinstance(error, FileNotFoundError) or getattr(error, "errno", None) == errno.ENOSPC:
                    raise
                if "NO_SUCH_KEY" in str(error):  # as pyarrow reports it of a copy
                    raise FileNotFoundError(errno.ENOENT, self._cause(error)) from None
                failure, now = f"{self.uri()}: {self._cause(error)}", time.monotonic()
                # A run that has given up must not wait again for each of its last writes.
                if now - began >= self.patience_s or now - self._gave_up_at < LULL_S or not isinstance(error, OSError):
                    self._gave_up_at, self._last_failure = now, failure if self._is_hurried else None
                    raise StoreError(failure) from None
            if wait_s > FIRST_WAIT_S and now - self._warned_at > LULL_S:
                self._warned_at = now
                self.warn(f"{failure}. Trying again for up to {self.patience_s - (now - began):.0f} s.")
            time.sleep(wait_s)
            wait_s = min(2 * wait_s, LONGEST_WAIT_S)
        raise StoreError(self._last_failure)

    @cached_property
    def _opened(self) -> tuple[Any, str]:
        from pyarrow import fs

        if self.scheme != "s3":
            login, query = f"{':'.join(self._login)}@".lstrip("@"), urlencode(self.options + self._secret_options)
            return fs.FileSystem.from_uri(f"{self.scheme}://{login}{self.host}/?{query}".rstrip("?"))
        # `from_uri` takes no time limits, and would make three requests of each small file.
        variables = {
            "region": os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"),
            "endpoint_override": os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"),
        }
        options = variables | dict(self.options)
        if not options["endpoint_override"] and "region" not in dict(self.options):
            options["region"] = fs.resolve_s3_region(self.host)
        store = fs.S3FileSystem(
            **options,
            **dict(zip(("access_key", "secret_key"), map(unquote, self._login), strict=False)),
            connect_timeout=CONNECT_TIMEOUT_S,
            request_timeout=STALL_TIMEOUT_S,
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),
            allow_delayed_open=True,
            background_writes=False,
        )
        return store, self.host

    def _cause(self, error: Exception) -> str:
        text = str(error)
        for secret in filter(None, (*self._login, *map(unquote, self._login), *dict(self._secret_options).values())):
            text = text.replace(secret, "***") if len(secret) > 3 else text
        return next((f"{advice} ({text})" for sign, advice in _ADVICE.items() if re.search(sign, text)), text)


_ADVICE = {
    "NO_SUCH_BUCKET|[Bb]ucket .*not found": "there is no such bucket",
    "NETWORK_CONNECTION": "the server cannot be reached",
    "ACCESS_DENIED|INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH": (
        "access is denied; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
    ),
}


def without_secrets(text: str) -> str:
    """For a word of a command line, which may end in a URI."""
    if not (uri := URI.search(text)) or uri["scheme"].lower() not in SCHEMES:
        return text
    try:
        return text[: uri.start()] + Bucket.named_in(uri).uri(uri["key"])
    except LocationError:
        return f"{text[: uri.start()]}{uri['scheme']}://"
