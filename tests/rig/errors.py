"""An example of every error that a host's own code recognises, and of the failures that no view can mend.

They were collected from Pi's `overflow.js` and `retry.js`, OMP's `error/flags.ts` and its Anthropic provider, and the
classifiers in the programs of OpenCode 1 and 2, Claude Code and Codex. Claude Code's strings are compressed, so only
some could be read, and its others are Anthropic's published wordings. In the texts, {size} is the request's size and
{limit} the provider's limit, in tokens, bytes or images.
"""

from typing import NamedTuple


class Error(NamedTuple):
    name: str
    kind: str  # as the daemon logs it
    text: str
    status: int = 400

    def saying(self, size, limit):
        return self.text.replace("{size}", str(size)).replace("{limit}", str(limit))


def _of(kind, **texts):
    """A value is a text, or a status and a text."""
    return [Error(name, kind, *(given[::-1] if isinstance(given, tuple) else [given])) for name, given in texts.items()]


TOKENS = _of(
    "too many tokens",
    together="The input ({size} tokens) is longer than the model's context length ({limit} tokens).",
    anthropic="prompt is too long: {size} tokens > {limit} maximum",
    anthropic_with_output="input length and `max_tokens` exceed context limit: {size} + 8000 > {limit}",
    claude_code="Prompt is too long",
    bedrock="Input is too long for requested model.",
    bedrock_selected="Input is too long for the selected model.",
    bedrock_short="Input is too long.",
    configured_input="The request is too large for the model's configured input limit",
    window_limit="Your request exceeded this model context window limit",
    openai="This model's maximum context length is {limit} tokens. However, your messages resulted in {size} tokens.",
    openai_code="context_length_exceeded",
    responses="Your input exceeds the context window of this model. Please adjust your input and try again.",
    litellm="Requested token count exceeds the model's maximum context length of {limit} tokens",
    litellm_check="litellm.ContextWindowExceededError: Context Window exceeded for given call.",
    compatible="Input length ({size}) exceeds model's maximum context length ({limit}).",
    gemini="The input token count ({size}) exceeds the maximum number of tokens allowed ({limit}).",
    input_tokens="The number of input tokens exceeds maximum length",
    more_than_allowed="tokens in request more than max tokens allowed",
    xai="This model's maximum prompt length is {limit} but the request contains {size} tokens.",
    groq="Please reduce the length of the messages or completion.",
    groq_per_minute=(413, "Request too large for model on tokens per minute (TPM): Limit {limit}, Requested {size}"),
    openrouter="This endpoint's maximum context length is {limit} tokens. However, you requested about {size} tokens.",
    poolside="Input length {size} exceeds the maximum allowed input length of {limit} tokens.",
    deepinfra="Requested input length {size} exceeds maximum input length {limit}",
    tgi=(422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= {limit}."),
    llama_cpp="request ({size} tokens) exceeds the available context size ({limit} tokens), try increasing it",
    llama_cpp_requested="Requested tokens ({size}) exceed context window of {limit}",
    llama_cpp_n_ctx="The prompt is too large for n_ctx",
    llama_cpp_500=(500, "Context size has been exceeded."),
    lm_studio="The number of tokens to keep from the initial prompt is greater than the context length",
    vllm="You passed {size} input tokens. However, the model's context length is only {limit} tokens",
    copilot="prompt token count of {size} exceeds the limit of {limit}",
    minimax="invalid params, context window exceeds limit",
    kimi="Your request exceeded model token limit: {limit} (requested: {size})",
    ds4="Prompt has {size} tokens, but the configured context size is {limit} tokens",
    mistral="Prompt contains {size} tokens and 0 draft tokens, too large for model with {limit} maximum context length",
    zai="Prompt too long",
    zai_china="Prompt exceeds max length",
    zai_chinese="Prompt 超长",
    zai_finish="model_context_window_exceeded",
    qwen="Range of input length should be [1, {limit}]",
    ollama="prompt too long; exceeded max context length by 3000 tokens",
    ollama_input="the input length exceeds the context length",
    ollama_filled="The prompt filled the context window",
    cerebras="400 status code (no body)",
    too_many="Too many tokens in the request",
    limit_exceeded="Token limit exceeded",
    too_large_in_tokens=(413, "request_too_large: the request has more tokens than this plan allows"),
    messages="chat history exceeds the 800-message limit",
)
BYTES = _of(
    "too many bytes",
    anthropic_413=(413, "Request exceeds the maximum size"),
    anthropic_bytes=(413, "Request exceeds the maximum allowed number of bytes."),
    too_large_code="request_too_large",
    nginx=(413, "<html><head><title>413 Request Entity Too Large</title></head></html>"),
    payload=(413, "Payload Too Large"),
    copilot_413=(413, "failed to parse request"),
    no_body=(413, "413 status code (no body)"),
    opencode_go="Upstream request failed: [invalid_request_error] decoded body exceeds {limit} bytes",
    gemini_bytes="Request payload size exceeds the limit: {limit} bytes.",
    bedrock_bytes="too many total text bytes: {size} > {limit}",
)
IMAGES = _of(
    "too many images",
    too_much_media="too much media: 0 document pages + {size} images > {limit}",
    many_image="At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels",
    groq_images="Too many images provided. This model supports up to {limit} images",
    vllm_images="At most {limit} image(s) may be provided in one request.",
    image_count=(413, "request_too_large: image count exceeds the limit of {limit} images"),
    number_of_images="The number of images exceeds the maximum",
)
IMAGE = _of(
    "unacceptable image",
    image_bytes="messages.2.content.0.image.source.base64: image exceeds 5 MB maximum: {size} bytes > {limit} bytes",
    image_pixels="base64.data: At least one of the image dimensions exceed max allowed size: 8000 pixels",
    image_too_large="The image is too large",
    image_damaged="Could not process image",
    image_type="Image does not match the provided media type image/png",
    openai_image="The image data you provided does not represent a valid image.",
    gemini_image="Unable to process input image. Please retry.",
)
# Each of these is answered to a request that has old reasoning,
UNWANTED_REASONING = _of(
    "reasoning refused",
    bound="Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
    not_created="messages.1.content.0: This `thinking` block was not created in this conversation.",
    signature="messages.1.content.0: Invalid `signature` in `thinking` block",
    redacted="messages.1.content.0: Invalid `data` in `redacted_thinking` block",
    no_signature="messages.1.content.0.thinking.signature: Field required",
    empty_thinking="messages.1.content.0.thinking: each thinking block must contain thinking",
    encrypted="invalid_encrypted_content",
    unverified="The encrypted content for item rs_1 could not be verified.",
    stale_item=(404, "Item with id 'rs_1' not found. Items are not persisted when `store` is set to false."),
    lone_item="Item 'rs_1' of type 'reasoning' was provided without its required following item.",
    thought_signature="Corrupted thought signature.",
)
# and each of these to one that lacks it.
MISSING_REASONING = _of(
    "reasoning refused",
    thinking_back="The `content[].thinking` in the thinking mode must be passed back to the API.",
    deepseek="The `reasoning_content` in the thinking mode must be passed back to the API.",
    signature_back="The thought signature must be passed back with each function call.",
    gemini_signature="Function call is missing a thought_signature in functionCall parts.",
    kimi_reasoning="thinking is enabled but reasoning_content is missing in assistant tool call message at index 2",
    without_item="Item 'fc_1' of type 'function_call' was provided without its required 'reasoning' item: 'rs_1'.",
    expected="messages.1.content.0.type: Expected `thinking` or `redacted_thinking`, but found `tool_use`.",
    modified="`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.",
)
# No view is to blame for these, although some sound like an overflow.
OTHERS = [
    *_of("login refused", login=(401, "invalid x-api-key"), forbidden=(403, "Forbidden"), key="Incorrect API key"),
    *_of(
        "rate limit",
        rate=(429, "This request would exceed your rate limit of 80,000 input tokens per minute."),
        rate_in_tokens=(429, "Rate limit reached: reduce the length of the messages"),
        throttled="Throttling error: Too many tokens, please wait before trying again.",
    ),
    *_of("no credit", credit="Your credit balance is too low.", quota=(429, "insufficient_quota")),
    *_of("unknown model", model=(404, "model: claude-nonesuch")),
    *_of("content policy", policy="Output blocked by content filtering policy"),
    *_of(
        "server error",
        internal=(500, "Internal server error"),
        gateway=(502, "Bad Gateway"),
        unavailable=(503, "Service unavailable: too many tokens are queued"),
        overloaded=(529, "Overloaded"),
    ),
]
# What hosts say of a stream that broke.
BROKEN = ["terminated", "Anthropic stream ended before message_stop", "socket hang up", "Connection error.", ""]
