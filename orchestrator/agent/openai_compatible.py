"""A model for servers that implement most, but not all, of OpenAI's chat completions API."""

from __future__ import annotations

import json

from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel


class CompatibleModel(OpenAIChatModel):
    """Fills in the fields that small servers leave out, if those do not affect the reply's meaning."""

    def validate_completion(self, response: ChatCompletion) -> LenientChatCompletion:
        payload = response.model_dump(warnings=False)
        payload.update(object="chat.completion", id=payload["id"] or "", model=payload["model"] or self.model_name)
        for index, choice in enumerate(payload["choices"] or ()):
            choice["index"] = index
            message = choice["message"] or {}
            message["role"] = "assistant"
            for call in message.get("tool_calls") or ():
                call.update(type="function", id=call.get("id") or "")
                if not isinstance(arguments := call["function"].get("arguments") or "", str):
                    arguments = json.dumps(arguments)
                call["function"]["arguments"] = arguments
        if usage := payload["usage"]:
            usage.update({name: usage[name] or 0 for name in ("prompt_tokens", "completion_tokens", "total_tokens")})
        return LenientChatCompletion.model_validate(payload)
