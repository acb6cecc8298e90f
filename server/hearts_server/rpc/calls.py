"""This module does what every gRPC call needs: it finds the caller, counts the call, and gives a refusal its status."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import Any, NoReturn
from urllib.parse import unquote

import grpc

from hearts_arena.errors import UserError
from hearts_server.core import errors
from hearts_server.services import Caller, token_in
from hearts_server.services.limits import AddressLimits

Context = grpc.aio.ServicerContext[Any, Any]

_CODES: dict[type[UserError], grpc.StatusCode] = {
    errors.Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    errors.Forbidden: grpc.StatusCode.PERMISSION_DENIED,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.Conflict: grpc.StatusCode.ALREADY_EXISTS,
    errors.OverLimit: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.NotPossible: grpc.StatusCode.FAILED_PRECONDITION,
    errors.Replaced: grpc.StatusCode.ABORTED,
    errors.Unavailable: grpc.StatusCode.UNAVAILABLE,
}
_MAX_DETAILS = 1500  # A status travels as metadata, percent-encoded, and clients drop it past 8 KiB.
# The key says whether the request and the response are streams.
_HANDLER_KINDS: dict[tuple[bool, bool], tuple[str, Callable[..., Any]]] = {
    (False, False): ("unary_unary", grpc.unary_unary_rpc_method_handler),
    (False, True): ("unary_stream", grpc.unary_stream_rpc_method_handler),
    (True, False): ("stream_unary", grpc.stream_unary_rpc_method_handler),
    (True, True): ("stream_stream", grpc.stream_stream_rpc_method_handler),
}


def caller_of(context: Context) -> Caller:
    metadata = [(key, value) for key, value in context.invocation_metadata() or () if isinstance(value, str)]
    return Caller(
        token=token_in(next((value for key, value in metadata if key == "authorization"), "")),
        address=_address_of(context),
        forwarded_for=",".join(value for key, value in metadata if key == "x-forwarded-for"),
    )


class CallInterceptor(grpc.aio.ServerInterceptor):
    """This interceptor counts each of our calls against any `limits`, and ends it with the status of a `UserError`."""

    def __init__(self, limits: AddressLimits | None) -> None:
        self._limits = limits

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any) -> Any:
        handler = await continuation(handler_call_details)
        if handler is None or not handler_call_details.method.startswith("/hearts_arena."):
            return handler
        name, make_handler = _HANDLER_KINDS[handler.request_streaming, handler.response_streaming]

        async def call(request: Any, context: Context) -> Any:
            try:
                with self._limits.call(caller_of(context)) if self._limits else nullcontext():
                    return await getattr(handler, name)(request, context)
            except UserError as error:
                await _refuse(context, error)

        return make_handler(call, handler.request_deserializer, handler.response_serializer)


def _address_of(context: Context) -> str:
    """This function returns the peer's IP address with no port, or for any other kind of peer the name of its kind."""
    family, _, address = unquote(context.peer()).partition(":")
    return address.rpartition(":")[0].strip("[]").partition("%")[0] if family in ("ipv4", "ipv6") else family


async def _refuse(context: Context, error: UserError) -> NoReturn:
    message = error.in_public if isinstance(error, errors.StoreUnavailable) else str(error)
    details = message.encode(errors="replace")[:_MAX_DETAILS].decode(errors="ignore")
    code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), grpc.StatusCode.INVALID_ARGUMENT)
    await context.abort(code, details)
