//! The token counts in a message of a list, in each provider's spelling.

use serde_json::Value;

use super::tokens::UsageFields;
use crate::model::Usage;

/// Where a message may keep its counts.
const PLACES: [&str; 4] = [
    "/usage",
    "/usage_metadata",
    "/usageMetadata",
    "/metadata/usage",
];

const OPENAI_CHAT: UsageFields = UsageFields {
    input: "/prompt_tokens",
    output: "/completion_tokens",
    cache_read: "/prompt_tokens_details/cached_tokens",
    cache_write: None,
    thinking: "/completion_tokens_details/reasoning_tokens",
    input_includes_cache: true,
};

const OPENAI_RESPONSES: UsageFields = UsageFields {
    input: "/input_tokens",
    output: "/output_tokens",
    cache_read: "/input_tokens_details/cached_tokens",
    cache_write: None,
    thinking: "/output_tokens_details/reasoning_tokens",
    input_includes_cache: true,
};

const ANTHROPIC: UsageFields = UsageFields {
    input: "/input_tokens",
    output: "/output_tokens",
    cache_read: "/cache_read_input_tokens",
    cache_write: Some("/cache_creation_input_tokens"),
    thinking: "/output_tokens_details/thinking_tokens",
    input_includes_cache: false,
};

const LANGCHAIN: UsageFields = UsageFields {
    input: "/input_tokens",
    output: "/output_tokens",
    cache_read: "/input_token_details/cache_read",
    cache_write: Some("/input_token_details/cache_creation"),
    thinking: "/output_token_details/reasoning",
    input_includes_cache: true,
};

const GEMINI: UsageFields = UsageFields {
    input: "/promptTokenCount",
    output: "/candidatesTokenCount",
    cache_read: "/cachedContentTokenCount",
    cache_write: None,
    thinking: "/thoughtsTokenCount",
    input_includes_cache: true,
};

const GEMINI_PYTHON: UsageFields = UsageFields {
    input: "/prompt_token_count",
    output: "/candidates_token_count",
    cache_read: "/cached_content_token_count",
    cache_write: None,
    thinking: "/thoughts_token_count",
    input_includes_cache: true,
};

const BEDROCK: UsageFields = UsageFields {
    input: "/inputTokens",
    output: "/outputTokens",
    cache_read: "/cacheReadInputTokens",
    cache_write: Some("/cacheWriteInputTokens"),
    thinking: "/reasoningTokens",
    input_includes_cache: false,
};

const VERCEL_4: UsageFields = UsageFields {
    input: "/promptTokens",
    output: "/completionTokens",
    cache_read: "/cachedInputTokens",
    cache_write: None,
    thinking: "/reasoningTokens",
    input_includes_cache: true,
};

const VERCEL_5: UsageFields = UsageFields {
    input: "/inputTokens",
    output: "/outputTokens",
    cache_read: "/cachedInputTokens",
    cache_write: None,
    thinking: "/reasoningTokens",
    input_includes_cache: true,
};

const VERCEL_6: UsageFields = UsageFields {
    input: "/inputTokens",
    output: "/outputTokens",
    cache_read: "/inputTokenDetails/cacheReadTokens",
    cache_write: Some("/inputTokenDetails/cacheWriteTokens"),
    thinking: "/outputTokenDetails/reasoningTokens",
    input_includes_cache: true,
};

/// Each spelling, after a field that tells it from those below it.
const SPELLINGS: [(&str, &UsageFields); 11] = [
    ("/prompt_tokens", &OPENAI_CHAT),
    ("/input_tokens_details", &OPENAI_RESPONSES),
    ("/output_tokens_details/reasoning_tokens", &OPENAI_RESPONSES),
    ("/input_token_details", &LANGCHAIN),
    ("/output_token_details", &LANGCHAIN),
    ("/promptTokenCount", &GEMINI),
    ("/prompt_token_count", &GEMINI_PYTHON),
    ("/promptTokens", &VERCEL_4),
    ("/inputTokenDetails", &VERCEL_6),
    ("/cachedInputTokens", &VERCEL_5),
    ("/inputTokens", &BEDROCK),
];

pub fn usage_of(message: &Value) -> Usage {
    let Some(counts) = PLACES.iter().find_map(|place| message.pointer(place)) else {
        return Usage::default();
    };
    for (sign, fields) in SPELLINGS {
        if counts.pointer(sign).is_some() {
            return fields.read(counts);
        }
    }
    ANTHROPIC.read(counts)
}
