"""One model, asked through pydantic-ai's direct requests."""

from __future__ import annotations

import asyncio
import itertools
import random
import time
from collections.abc import Sequence

from pydantic_ai.direct import model_request
from pydantic_ai.messages import InstructionPart, ModelMessage, ModelRequest, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings as RequestSettings
from pydantic_ai.tools import ToolDefinition

from morpheus_ray.events import ModelReplied
from morpheus_ray.providers.conversation import Conversation, reply_event
from morpheus_ray.providers.errors import ProviderError
from morpheus_ray.providers.faults import TRANSIENT, explain
from morpheus_ray.providers.models import CONNECT_TIMEOUT_S, open_endpoint, request_settings
from morpheus_ray.providers.settings import ModelSettings, ToolSpec

LONGEST_WAIT_S = 120.0
TRIAL_TOKENS = 16
NO_SUCH_ROUTE = (404, 405, 501)


class ModelClient:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self._endpoint = open_endpoint(settings)
        self._request_settings = request_settings(settings)

    def new_conversation(self) -> Conversation:
        return Conversation()

    async def reply(self, instructions: str, conversation: Conversation, tools: Sequence[ToolSpec]) -> ModelReplied:
        """Raises `ProviderError` once retrying is of no more use."""
        parameters = ModelRequestParameters(
            instruction_parts=[InstructionPart(instructions)] if instructions else [],
            function_tools=[
                ToolDefinition(
                    name=tool.name, description=tool.description, parameters_json_schema=tool.parameters, strict=False
                )
                for tool in tools
            ],
        )
        started = time.monotonic()
        try:
            response = await self._request(conversation.messages, self._request_settings, parameters)
        except Exception as error:  # The vendors' own exceptions get through too, some with the key in them.
            raise explain(error, self.settings.label, self._endpoint) from None
        return reply_event(response, time.monotonic() - started)

    async def check_access(self) -> None:
        """Free if the server lists the model; otherwise one request for a few tokens. Closes the client."""
        try:
            if await self._in_doubt():
                trial = RequestSettings(max_tokens=TRIAL_TOKENS, request_timeout=self.settings.request_timeout_s)
                await self._request([ModelRequest.user_text_prompt("Say OK.")], trial, ModelRequestParameters())
        except Exception as error:
            problem = explain(error, self.settings.label, self._endpoint)
            # A busy server is for the jobs' more patient retries, and some models object to so few tokens.
            if problem.fatal or not (isinstance(error, TRANSIENT) or "_tokens" in str(problem)):
                raise ProviderError(str(problem)) from None
        finally:
            if self.settings.provider != "bedrock":
                await self._endpoint.model.client.close()  # type: ignore[attr-defined]

    async def _in_doubt(self) -> bool:
        if self.settings.provider == "bedrock":  # Its runtime has no list of models.
            return True
        try:
            listed = await self._endpoint.model.client.models.list(timeout=CONNECT_TIMEOUT_S)  # type: ignore[attr-defined]
            return all(model.id != self.settings.name for model in listed.data)
        except Exception as error:
            # A server without a list has at least answered. Anything else is for the trial request to explain.
            return getattr(error, "status_code", None) not in NO_SUCH_ROUTE

    async def _request(
        self, messages: Sequence[ModelMessage], settings: RequestSettings, parameters: ModelRequestParameters
    ) -> ModelResponse:
        retries = itertools.count()
        while True:
            try:
                return await model_request(
                    self._endpoint.model,
                    messages,
                    model_settings=settings,
                    model_request_parameters=parameters,
                    instrument=False,
                )
            except TRANSIENT as error:
                if (retry := next(retries)) >= self.settings.max_retries:
                    raise
                backoff = self.settings.first_retry_s * 2**retry * random.uniform(0.75, 1.25)
                wait = max(getattr(error, "retry_after", None) or 0.0, backoff)
            await asyncio.sleep(min(wait, LONGEST_WAIT_S))
