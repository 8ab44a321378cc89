//! The tokens that a provider marks with a prefix. To add one, add a row here and raise `rules::VERSION`.

use super::text::Alphabet::{Alphanumeric, Base64, Dotted, Hex, UpperCaseAndDigits, UrlSafe, Word};
use super::token::Format;

/// Lengths are those of the text after the prefix. Providers change them, so most are well under today's.
/// Where two formats match the same text, the one with the longer prefix names its kind.
#[rustfmt::skip]
pub const FORMATS: &[Format] = &[
    // Source hosts and CI.
    Format::distinct("github-token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Alphanumeric, 30),
    Format::distinct("github-token", &["github_pat_"], Word, 40),
    Format::distinct("gitlab-token", &[
        "glpat-", "gldt-", "glrt-", "glrtr-", "glptt-", "glcbt-", "gloas-", "glft-", "glsoat-", "glimt-", "glagent-",
        "glffct-", "glwt-", "GR1348941",
    ], Dotted, 20),
    Format::distinct("circleci-token", &["CCIPAT_", "CCIPRJ_"], Word, 30),
    Format::distinct("buildkite-token", &["bkua_", "bkaa_", "bkar_", "bkct_", "bkpt_"], UrlSafe, 30),
    Format::distinct("sonar-token", &["squ_", "sqp_", "sqa_"], Alphanumeric, 30),
    Format::distinct("sourcegraph-token", &["sgp_"], Word, 40),

    // Clouds.
    Format::exact("aws-access-key", &["AKIA", "ASIA", "ABIA", "ACCA"], UpperCaseAndDigits, 16),
    Format::common("aws-bedrock-key", &["ABSK"], Base64, 60..=400),
    Format::distinct("aws-bedrock-key", &["bedrock-api-key-"], Base64, 28),
    Format::distinct("google-credential", &["AIza"], UrlSafe, 35),
    Format::distinct("google-credential", &["GOCSPX-"], UrlSafe, 24),
    Format::distinct("google-credential", &["ya29.", "AQ.Ab8"], Dotted, 30),
    Format::distinct("google-credential", &["1//0"], UrlSafe, 40),
    Format::common("alibaba-key", &["LTAI"], Alphanumeric, 16..=20),
    Format::distinct("digitalocean-token", &["dop_v1_", "doo_v1_", "dor_v1_"], Alphanumeric, 40),
    Format::distinct("cloudflare-token", &["cfut_", "cfat_", "cfk_"], Alphanumeric, 40),

    // Models and search.
    Format::distinct("anthropic-key", &["sk-ant-"], UrlSafe, 26),
    Format::distinct("openai-key", &["sk-proj-", "sk-svcacct-", "sk-admin-", "sk-None-", "sk-or-v1-"], UrlSafe, 20),
    Format::distinct("openai-key", &["sk-"], Alphanumeric, 32),
    Format::common("openai-key", &["sk-"], UrlSafe, 20..=250),
    Format::distinct("huggingface-token", &["hf_", "api_org_"], Alphanumeric, 30),
    Format::distinct("groq-key", &["gsk_"], Alphanumeric, 30),
    Format::distinct("xai-key", &["xai-"], UrlSafe, 40),
    Format::distinct("perplexity-key", &["pplx-"], Alphanumeric, 30),
    Format::distinct("replicate-token", &["r8_"], UrlSafe, 30),
    Format::distinct("nvidia-key", &["nvapi-"], UrlSafe, 30),
    Format::distinct("cerebras-key", &["csk-"], Alphanumeric, 30),
    Format::distinct("langsmith-key", &["lsv2_", "ls__"], Word, 30),
    Format::distinct("langfuse-key", &["sk-lf-"], UrlSafe, 20),
    Format::distinct("pinecone-key", &["pcsk_", "pckey_"], UrlSafe, 30),
    Format::distinct("tavily-key", &["tvly-"], UrlSafe, 20),
    Format::common("elevenlabs-key", &["sk_"], Alphanumeric, 32..=64),
    Format::distinct("together-key", &["tgp_v1_"], UrlSafe, 30),
    Format::common("fireworks-key", &["fw_"], Alphanumeric, 22..=32),
    Format::common("firecrawl-key", &["fc-"], Hex, 32..=32),
    Format::distinct("runpod-key", &["rpa_"], Alphanumeric, 30),
    Format::distinct("wandb-key", &["wandb_v1_"], Word, 40),
    Format::distinct("apify-token", &["apify_api_"], Alphanumeric, 30),

    // Messages and payments.
    Format::distinct("slack-token", &[
        "xoxa-", "xoxb-", "xoxc-", "xoxe-", "xoxo-", "xoxp-", "xoxr-", "xoxs-", "xapp-",
    ], UrlSafe, 12),
    Format::distinct("slack-token", &["xoxd-"], Base64, 40),
    Format::distinct("slack-token", &[
        "hooks.slack.com/services/", "hooks.slack.com/workflows/", "hooks.slack.com/triggers/",
    ], Base64, 30),
    Format::distinct("discord-webhook", &["discord.com/api/webhooks/", "discordapp.com/api/webhooks/"], Base64, 40),
    Format::distinct("sendgrid-key", &["SG."], Dotted, 50),
    Format::common("mailgun-key", &["key-"], Alphanumeric, 32..=32),
    Format::distinct("brevo-key", &["xkeysib-", "xsmtpsib-"], UrlSafe, 40),
    // Stripe's ids of refunds have the same prefix, and 24 characters after it.
    Format::common("resend-key", &["re_"], Word, 28..=48),
    Format::distinct("mailersend-token", &["mlsn."], Alphanumeric, 30),
    Format::distinct("stripe-key", &["sk_live_", "sk_test_", "sk_prod_", "rk_live_", "rk_test_", "rk_prod_"], Alphanumeric, 20),
    Format::distinct("stripe-key", &["whsec_"], Base64, 24),
    Format::distinct("square-token", &["sq0atp-", "sq0csp-", "sq0atb-", "sq0csb-"], UrlSafe, 20),
    Format::common("square-token", &["EAAA"], UrlSafe, 50..=70),
    Format::distinct("shopify-token", &["shpat_", "shpca_", "shppa_", "shpss_", "shpua_"], Alphanumeric, 28),
    Format::distinct("paddle-key", &["pdl_live_apikey_", "pdl_sdbx_apikey_"], Word, 30),
    Format::distinct("shippo-token", &["shippo_live_", "shippo_test_"], Alphanumeric, 30),
    Format::common("easypost-key", &["EZAK", "EZTK"], Alphanumeric, 54..=54),
    Format::common("facebook-token", &["EAA"], Alphanumeric, 100..=400),

    // Publishing packages.
    Format::distinct("npm-token", &["npm_"], Alphanumeric, 30),
    Format::distinct("pypi-token", &["pypi-Ag"], UrlSafe, 40),
    Format::common("cargo-token", &["cio"], Alphanumeric, 32..=32),
    Format::distinct("rubygems-key", &["rubygems_"], Alphanumeric, 30),
    Format::common("nuget-key", &["oy2"], Alphanumeric, 40..=46),
    Format::distinct("docker-token", &["dckr_pat_", "dckr_oat_", "SWMTKN-1-"], UrlSafe, 20),
    Format::common("jfrog-token", &["AKCp", "cmVmd"], Alphanumeric, 50..=90),
    Format::distinct("clojars-token", &["CLOJARS_"], Alphanumeric, 50),

    // Hosting and data.
    Format::distinct("heroku-key", &["HRKU-"], UrlSafe, 30),
    Format::distinct("fly-token", &["fo1_", "fm1a_", "fm1r_", "fm2_"], Base64, 40),
    Format::distinct("netlify-token", &["nfp_", "nfc_", "nfo_", "nfu_", "nfb_"], Word, 30),
    Format::distinct("vercel-token", &["vcp_", "vck_", "vca_", "vcr_", "vci_", "vercel_blob_rw_"], UrlSafe, 24),
    Format::common("render-key", &["rnd_"], Alphanumeric, 24..=40),
    Format::distinct("deno-token", &["ddp_", "ddo_"], Alphanumeric, 30),
    Format::distinct("supabase-key", &["sb_secret_", "sbp_"], UrlSafe, 20),
    Format::distinct("planetscale-token", &["pscale_tkn_", "pscale_pw_", "pscale_oauth_"], Dotted, 24),
    Format::common("databricks-token", &["dapi"], UrlSafe, 32..=40),
    Format::distinct("neon-key", &["napi_"], Alphanumeric, 50),
    Format::common("neon-key", &["npg_"], Alphanumeric, 12..=16),
    Format::distinct("mongodb-key", &["mdb_sa_sk_"], UrlSafe, 30),
    Format::distinct("cockroachdb-key", &["CCDB1_"], Word, 40),
    Format::distinct("aiven-password", &["AVNS_"], UrlSafe, 16),
    Format::distinct("elastic-key", &["essu_"], Base64, 50),
    Format::common("dropbox-token", &["sl.", "sl.u."], UrlSafe, 120..=2000),

    // Infrastructure.
    Format::distinct("vault-token", &["hvs.", "hvb.", "hvr."], UrlSafe, 20),
    Format::distinct("pulumi-token", &["pul-"], Alphanumeric, 30),
    Format::distinct("doppler-token", &["dp.pt.", "dp.st.", "dp.ct.", "dp.sa.", "dp.scim.", "dp.audit."], Dotted, 30),
    Format::distinct("1password-token", &["ops_"], Base64, 60),
    Format::common("1password-token", &["A3-"], UrlSafe, 36..=37),
    Format::distinct("tailscale-key", &["tskey-"], UrlSafe, 20),
    Format::distinct("grafana-token", &["glsa_", "glc_", "eyJrIjoi"], Base64, 30),
    Format::distinct("sentry-token", &["sntrys_", "sntryu_", "sntrya_", "sntryi_"], Base64, 30),
    Format::distinct("new-relic-key", &["NRAK-", "NRAA-", "NRII-", "NRIQ-", "NRRA-"], UrlSafe, 20),
    Format::distinct("dynatrace-token", &["dt0c01.", "dt0s01.", "dt0s02.", "dt0s16."], Dotted, 60),
    Format::distinct("posthog-key", &["phx_"], Alphanumeric, 30),
    Format::distinct("prefect-key", &["pnu_", "pnb_"], Alphanumeric, 30),
    Format::distinct("openshift-token", &["sha256~"], UrlSafe, 40),
    Format::distinct("age-key", &["AGE-SECRET-KEY-1"], UpperCaseAndDigits, 50),

    // Work tools.
    Format::distinct("postman-key", &["PMAK-", "PMAT-"], UrlSafe, 24),
    Format::distinct("linear-key", &["lin_api_", "lin_oauth_"], Alphanumeric, 30),
    Format::distinct("notion-token", &["ntn_"], Alphanumeric, 30),
    Format::common("notion-token", &["secret_"], Alphanumeric, 40..=50),
    Format::distinct("figma-token", &["figd_", "figu_", "figr_"], UrlSafe, 30),
    Format::distinct("atlassian-token", &["ATATT", "ATCTT"], Base64, 40),
    Format::common("atlassian-token", &["ATBB"], Base64, 28..=48),
    Format::distinct("hubspot-token", &["pat-na1-", "pat-na2-", "pat-eu1-"], UrlSafe, 30),
    Format::distinct("contentful-token", &["CFPAT-"], UrlSafe, 30),
    Format::distinct("typeform-token", &["tfp_"], Word, 40),
    Format::distinct("readme-key", &["rdme_"], Alphanumeric, 50),
    Format::distinct("adobe-secret", &["p8e-"], UrlSafe, 30),

    // A PEM file in base64, as Kubernetes keeps it. The prefixes spell "-----BEGIN PRIVATE" and its variants.
    Format::distinct("private-key", &[
        "LS0tLS1CRUdJTiBQUklWQVRF", "LS0tLS1CRUdJTiBSU0EgUFJJ", "LS0tLS1CRUdJTiBFQyBQUklW", "LS0tLS1CRUdJTiBPUEVOU1NI",
    ], Base64, 60),
];
