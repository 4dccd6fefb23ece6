"""The user's Codex login, which stays on the host.

A refresh token works once, so a copy that is used spoils the original. It is therefore never copied or even read:
Codex itself renews the login in the user's own home, for one job at a time.
"""

from __future__ import annotations

import asyncio
import base64
import json
import os
import threading
import time
import tomllib
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from morpheus_ray.agent.outside.codex_config import QUIET, overrides
from morpheus_ray.agent.outside.settings import CodexSettings
from morpheus_ray.home_paths import expanded
from morpheus_ray.providers import ProviderError

CARRIED = "MORPHEUS_RAY_CODEX_LOGIN"
"""Holds a `Login` on a machine that may not have the user's home."""
API_URL, CHATGPT_URL = "https://api.openai.com/v1", "https://chatgpt.com/backend-api/codex"
AUTH_FILE, LOCK_FILE = "auth.json", "morpheus-ray.lock"
RENEWAL_TIMEOUT_S = 60.0


class Login(BaseModel, frozen=True):
    kind: Literal["chatgpt", "api_key", "base_url"]
    url: str
    token: str = Field(repr=False)
    account_id: str | None = None
    home: Path | None = None

    @property
    def headers(self) -> dict[str, str]:
        wanted = {"authorization": self.token and f"Bearer {self.token}", "chatgpt-account-id": self.account_id}
        return {name: value for name, value in wanted.items() if value}

    @property
    def source(self) -> str:
        """For error messages."""
        return "OPENAI_API_KEY" if self.kind == "base_url" else f"the Codex login, or run `{_login_command()}`"

    def expires_within(self, seconds: float) -> bool:
        try:
            claims = json.loads(base64.urlsafe_b64decode(self.token.split(".")[1] + "=="))
            return claims["exp"] < time.time() + seconds
        except (IndexError, KeyError, ValueError):  # An API key, or a token that does not say.
            return False


class _Tokens(BaseModel):
    access_token: str
    account_id: str | None = None


class _AuthFile(BaseModel):
    auth_mode: str | None = None
    api_key: str | None = Field(None, alias="OPENAI_API_KEY")
    tokens: _Tokens | None = None


def find_login(settings: CodexSettings) -> Login:
    if settings.base_url:  # The user's login is for OpenAI alone, and never goes to another address.
        token = os.environ.get("OPENAI_API_KEY", "").strip()
        return Login(kind="base_url", url=settings.base_url.rstrip("/"), token=token)
    if carried := os.environ.get(CARRIED):
        return Login.model_validate_json(carried)
    return _read(expanded(os.environ.get("CODEX_HOME") or "~/.codex").absolute())


async def renewed(stale: Login) -> Login:
    """The login as it is now, renewed if no one else has done so. It is `stale` again if that cannot be done."""
    if stale.kind != "chatgpt" or stale.home is None or not (stale.home / AUTH_FILE).is_file():
        return stale
    try:  # In a thread, which no cancelled job can stop between spending the refresh token and storing the next.
        return await asyncio.to_thread(_renew, stale, stale.home)
    except OSError:  # Where not even the lock can be written, a new token would be lost.
        return stale


def _renew(stale: Login, home: Path) -> Login:
    from openai_codex import CodexConfig, CodexError
    from openai_codex.client import CodexClient

    with FileLock(home / LOCK_FILE):
        current = _read(home)
        if current.account_id != stale.account_id:  # Another machine's home, or the user has changed accounts.
            return stale
        if current.token != stale.token:
            return current
        config = CodexConfig(env={"CODEX_HOME": str(home)}, config_overrides=overrides(QUIET), cwd=str(home))
        with CodexClient(config) as codex:
            (watchdog := threading.Timer(RENEWAL_TIMEOUT_S, codex.close)).start()
            try:
                codex.initialize()
                codex.account_read({"refreshToken": True})
            except (CodexError, OSError):
                pass  # The file says whether it worked.
            finally:
                watchdog.cancel()
        return _read(home)


def _read(home: Path) -> Login:
    file = home / AUTH_FILE
    try:
        auth = _AuthFile.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        auth = _AuthFile.model_validate({})
    except (OSError, ValidationError):  # A validation error would quote the tokens.
        raise ProviderError(f"{file} cannot be read as a Codex login. Run `{_login_command()}`.") from None
    if auth.api_key and (auth.auth_mode == "apikey" or not auth.tokens):
        return Login(kind="api_key", url=_own_url(home) or API_URL, token=auth.api_key.strip(), home=home)
    if auth.tokens:
        token, account = auth.tokens.access_token, auth.tokens.account_id
        return Login(kind="chatgpt", url=_own_url(home) or CHATGPT_URL, token=token, account_id=account, home=home)
    raise ProviderError(
        f"Codex is not logged in: {file} holds no ChatGPT login or API key. Run `{_login_command()}`, "
        f"or set OPENAI_API_KEY and pass --base-url {API_URL}."
    )


def _own_url(home: Path) -> str | None:
    """Where the user has told Codex to send this login, such as a regional address."""
    file = home / "config.toml"
    try:
        return str(tomllib.loads(file.read_text("utf-8-sig")).get("openai_base_url", "")).rstrip("/")
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise ProviderError(f"{file}: {error}") from None


def _login_command() -> str:
    from codex_cli_bin import bundled_codex_path

    return f"{bundled_codex_path()} -c cli_auth_credentials_store=file login"
