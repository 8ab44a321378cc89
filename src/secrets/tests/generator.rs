//! Made-up credentials, and the places where people and tools write them.
//!
//! The forms follow the providers' tokens, and are kept apart from the rules so that they can disagree with them.

/// A seeded source of values (SplitMix64).
pub struct Generator(pub u64);

impl Generator {
    /// Fills each `<A20>` of `form` with that many characters of the alphabet that the letter names.
    pub fn fill(&mut self, form: &str) -> String {
        let mut parts = form.split('<');
        let mut value = parts.next().unwrap().to_owned();
        for part in parts {
            let (field, literal) = part.split_once('>').unwrap();
            let (letter, length) = field.split_at(1);
            let alphabet = alphabet(letter);
            for _ in 0..length.parse().unwrap() {
                value.push(alphabet[self.below(alphabet.len())]);
            }
            value.push_str(literal);
        }
        value
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mut mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }
}

fn alphabet(letter: &str) -> Vec<char> {
    let digits = '0'..='9';
    let letters = ('a'..='z').chain('A'..='Z');
    match letter {
        "d" => digits.collect(),
        "h" => digits.chain('a'..='f').collect(),
        "l" => digits.chain('a'..='z').collect(),
        "U" => digits.chain('A'..='Z').collect(),
        "L" => letters.collect(),
        "A" => digits.chain(letters).collect(),
        "u" => digits.chain(letters).chain(['-', '_']).collect(),
        "b" => digits.chain(letters).chain(['+', '/']).collect(),
        "p" => digits.chain(letters).chain("!#%*^@".chars()).collect(),
        _ => panic!("no alphabet is named {letter}"),
    }
}

pub const UUID: &str = "<h8>-<h4>-4<h3>-a<h3>-<h12>";

/// The usual variable of each credential that has a prefix or a shape of its own, and its form.
pub const MARKED: &[(&str, &str)] = &[
    ("GITHUB_TOKEN", "ghp_<A36>"),
    ("GH_TOKEN", "github_pat_11<U20>_<A59>"),
    ("GITHUB_TOKEN", "ghs_<A36>"),
    ("GITLAB_TOKEN", "glpat-<u20>"),
    ("GITLAB_TOKEN", "glpat-<u34>.01.<l9>"),
    ("CIRCLE_TOKEN", "CCIPAT_<A22>_<h40>"),
    ("BUILDKITE_API_TOKEN", "bkua_<h40>"),
    ("AWS_ACCESS_KEY_ID", "AKIA<U16>"),
    ("AWS_BEARER_TOKEN_BEDROCK", "ABSKQmVkcm9ja0FQSUtleS<b108>=="),
    (
        "AWS_BEARER_TOKEN_BEDROCK",
        "bedrock-api-key-YmVkcm9jay5h<b900>=",
    ),
    ("GOOGLE_API_KEY", "AIzaSy<u33>"),
    ("GOOGLE_CLIENT_SECRET", "GOCSPX-<u28>"),
    ("GOOGLE_OAUTH_ACCESS_TOKEN", "ya29.a0<u160>"),
    ("DIGITALOCEAN_TOKEN", "dop_v1_<h64>"),
    ("ANTHROPIC_API_KEY", "sk-ant-api03-<u93>AA"),
    ("OPENAI_API_KEY", "sk-proj-<u156>"),
    ("OPENAI_API_KEY", "sk-<A48>"),
    ("OPENROUTER_API_KEY", "sk-or-v1-<h64>"),
    ("DEEPSEEK_API_KEY", "sk-<h32>"),
    ("HF_TOKEN", "hf_<L34>"),
    ("GROQ_API_KEY", "gsk_<A52>"),
    ("XAI_API_KEY", "xai-<A80>"),
    ("PERPLEXITY_API_KEY", "pplx-<A48>"),
    ("REPLICATE_API_TOKEN", "r8_<A37>"),
    ("NVIDIA_API_KEY", "nvapi-<u64>"),
    ("CEREBRAS_API_KEY", "csk-<l48>"),
    ("LANGSMITH_API_KEY", "lsv2_pt_<h32>_<h10>"),
    ("LANGFUSE_SECRET_KEY", "sk-lf-<h8>-<h4>-<h4>-<h4>-<h12>"),
    ("PINECONE_API_KEY", "pcsk_<A6>_<A63>"),
    ("TAVILY_API_KEY", "tvly-dev-<A32>"),
    ("ELEVENLABS_API_KEY", "sk_<h48>"),
    ("TOGETHER_API_KEY", "tgp_v1_<u43>"),
    ("FIRECRAWL_API_KEY", "fc-<h32>"),
    ("SLACK_BOT_TOKEN", "xoxb-<d12>-<d13>-<A24>"),
    ("SLACK_APP_TOKEN", "xapp-1-A<U10>-<d13>-<h64>"),
    (
        "SLACK_WEBHOOK_URL",
        "https://hooks.slack.com/services/T<U8>/B<U10>/<A24>",
    ),
    ("DISCORD_TOKEN", "MT<A24>.G<u5>.<u38>"),
    (
        "DISCORD_WEBHOOK_URL",
        "https://discord.com/api/webhooks/<d19>/<u68>",
    ),
    ("TELEGRAM_BOT_TOKEN", "<d10>:AA<u33>"),
    ("TWILIO_API_KEY", "SK<h32>"),
    ("SENDGRID_API_KEY", "SG.<u22>.<u43>"),
    ("MAILGUN_API_KEY", "key-<h32>"),
    ("MAILGUN_API_KEY", "<h32>-<h8>-<h8>"),
    ("MAILCHIMP_API_KEY", "<h32>-us<d2>"),
    ("BREVO_API_KEY", "xkeysib-<h64>-<A16>"),
    ("RESEND_API_KEY", "re_<A8>_<A24>"),
    ("STRIPE_SECRET_KEY", "sk_live_51<A97>"),
    ("STRIPE_WEBHOOK_SECRET", "whsec_<A32>"),
    ("SQUARE_ACCESS_TOKEN", "EAAA<u60>"),
    ("SQUARE_APPLICATION_SECRET", "sq0csp-<u43>"),
    ("SHOPIFY_ACCESS_TOKEN", "shpat_<h32>"),
    ("NPM_TOKEN", "npm_<A36>"),
    ("TWINE_PASSWORD", "pypi-AgEIcHlwaS5vcmc<u150>"),
    ("CARGO_REGISTRY_TOKEN", "cio<A32>"),
    ("GEM_HOST_API_KEY", "rubygems_<h48>"),
    ("NUGET_API_KEY", "oy2<l43>"),
    ("DOCKER_PAT", "dckr_pat_<u27>"),
    ("JFROG_API_KEY", "AKCp<A69>"),
    ("JF_ACCESS_TOKEN", "cmVmdGtuOjAxOj<A50>"),
    ("AZURE_CLIENT_SECRET", "<A3>8Q~<u12>.<u10>~<u10>"),
    ("AZURE_OPENAI_API_KEY", "<A52>JQQJ99<A26>"),
    ("HEROKU_API_KEY", "HRKU-AA<u58>"),
    ("FLY_API_TOKEN", "fm2_lJPE<b300>=="),
    ("FLY_ACCESS_TOKEN", "fo1_<u43>"),
    ("NETLIFY_AUTH_TOKEN", "nfp_<A36>"),
    ("VERCEL_TOKEN", "vcp_<A56>"),
    ("RENDER_API_KEY", "rnd_<A28>"),
    ("SUPABASE_ACCESS_TOKEN", "sbp_<h40>"),
    ("SUPABASE_SECRET_KEY", "sb_secret_<u22>_<u8>"),
    ("SUPABASE_SERVICE_ROLE_KEY", "eyJ<u33>.eyJ<u140>.<u43>"),
    ("PLANETSCALE_SERVICE_TOKEN", "pscale_tkn_<u43>"),
    ("DATABASE_PASSWORD", "pscale_pw_<u43>"),
    ("DATABRICKS_TOKEN", "dapi<h32>-2"),
    ("VAULT_TOKEN", "hvs.CAES<u91>"),
    ("VAULT_TOKEN", "s.<A23><d1>"),
    ("TF_TOKEN_app_terraform_io", "<A14>.atlasv1.<A67>"),
    ("PULUMI_ACCESS_TOKEN", "pul-<h40>"),
    ("DOPPLER_TOKEN", "dp.st.prd.<A43>"),
    ("OP_SERVICE_ACCOUNT_TOKEN", "ops_eyJ<b600>"),
    ("TS_AUTHKEY", "tskey-auth-k<A10>CNTRL-<A33>"),
    ("GRAFANA_TOKEN", "glsa_<A32>_<h8>"),
    ("GRAFANA_CLOUD_TOKEN", "glc_eyJ<b120>="),
    ("SENTRY_AUTH_TOKEN", "sntrys_eyJ<b130>=_<b43>"),
    ("SENTRY_AUTH_TOKEN", "sntryu_<h64>"),
    ("NEW_RELIC_API_KEY", "NRAK-<U27>"),
    ("NEW_RELIC_LICENSE_KEY", "<h32>FFFFNRAL"),
    ("SOPS_AGE_KEY", "AGE-SECRET-KEY-1<U58>"),
    ("POSTMAN_API_KEY", "PMAK-<h24>-<h34>"),
    ("LINEAR_API_KEY", "lin_api_<A40>"),
    ("NOTION_TOKEN", "ntn_<d11><A35>"),
    ("NOTION_API_KEY", "secret_<A43>"),
    ("FIGMA_TOKEN", "figd_<u40>"),
    ("JIRA_API_TOKEN", "ATATT3xFfGF0<u171>=<U8>"),
    ("AIRTABLE_PAT", "pat<A14>.<h64>"),
    ("SONAR_TOKEN", "squ_<h40>"),
    ("HUBSPOT_ACCESS_TOKEN", "pat-na1-<h8>-<h4>-<h4>-<h4>-<h12>"),
];

/// The same for credentials that are only random text.
pub const UNMARKED: &[(&str, &str)] = &[
    ("AWS_SECRET_ACCESS_KEY", "<b40>"),
    ("AZURE_STORAGE_KEY", "<b86>=="),
    ("CLOUDFLARE_API_TOKEN", "<u40>"),
    ("DD_API_KEY", "<h32>"),
    ("TWILIO_AUTH_TOKEN", "<h32>"),
    ("MISTRAL_API_KEY", "<A32>"),
    ("CO_API_KEY", "<A40>"),
    ("HEROKU_API_KEY", UUID),
    ("VERCEL_TOKEN", "<A24>"),
    ("SECRET_KEY_BASE", "<h128>"),
];

/// Places for any credential. `VALUE` stands for it, and `NAME` for its usual variable.
pub const CONTEXTS: &[&str] = &[
    "NAME=VALUE",
    "export NAME=\"VALUE\"",
    "     1→PORT=3000\n     2→NAME=VALUE\n     3→DEBUG=1",
    "    11\tNAME='VALUE'\n    12\tDEBUG=1",
    "    environment:\n      NAME: VALUE\n",
    "  7→  - name: NAME\n  8→    value: VALUE\n",
    r#"[{"name": "NAME", "value": "VALUE"}]"#,
    r#"{"body": "{\"apiKey\": \"VALUE\"}"}"#,
    r#"Sent {\"apiKey\":\"VALUE\"} to the server"#,
    "curl -H 'Authorization: Bearer VALUE' https://api.example.com",
    "> GET /v1 HTTP/2\r\n> X-Api-Key: VALUE\r\n",
    "GET https://api.example.com/items?token=VALUE&page=2",
    "service:\n  token: VALUE\n  retries: 3",
    "client = Service(api_key=\"VALUE\", timeout=3)",
    "const client = new ApiClient('VALUE');",
    "deploy --token VALUE --yes",
    "My API key is VALUE. Please set it up.",
    "Use VALUE for now",
    "connect(\"VALUE\")",
];

const PASSWORD: &str = "<A18>";
const TOKEN: &str = "<A32>";

/// Files and commands, each with the form of its credential.
pub const SETTINGS: &[(&str, &str)] = &[
    ("TOKEN=VALUE", TOKEN),
    ("token = 'VALUE'", TOKEN),
    ("const accessToken = `VALUE`;", TOKEN),
    ("secretKey := \"VALUE\"", TOKEN),
    ("{ privateKey: 'VALUE' }", "0x<h64>"),
    ("api-key: VALUE", "<h32>"),
    (
        "curl --header \"PRIVATE-TOKEN: VALUE\" https://git.example.com",
        "<A20>",
    ),
    ("Ocp-Apim-Subscription-Key: VALUE", "<h32>"),
    ("DB_PASSWORD_PROD=VALUE", "walrus<d4>"),
    ("API_KEY_2=VALUE", TOKEN),
    ("GPG_PASSPHRASE=VALUE", "<L12>"),
    ("passphrase: \"VALUE\"", "correct horse battery staple"),
    ("db:\n  password: VALUE\n", "<L16>"),
    ("db:\n  password: VALUE\n", "correcthorsebattery"),
    ("  POSTGRES_PASSWORD: VALUE", "<A8>_<A8>"),
    ("  password: VALUE # rotate", "blue_walrus_<d2>"),
    ("  api_token: >-\n    VALUE\n", TOKEN),
    ("DB_PASSWORD='VALUE'", "$<L3><d1>a<A12>"),
    ("DB_PASSWORD=VALUE", "<A2><p16>"),
    ("SECRET_KEY = 'VALUE'", "django-insecure-<p50>"),
    (
        "grant_type=client_credentials&client_secret=VALUE&scope=read",
        TOKEN,
    ),
    ("[client]\npassword = VALUE\n", PASSWORD),
    ("spring.datasource.password=VALUE", "Walrus<d4>!"),
    ("'password' => 'VALUE',", PASSWORD),
    ("os.environ[\"API_KEY\"] = \"VALUE\"", TOKEN),
    ("const secret = process.env.JWT_SECRET || 'VALUE';", TOKEN),
    ("headers.set(\"X-Api-Key\", \"VALUE\")", TOKEN),
    ("client.setAccessToken(\"VALUE\");", TOKEN),
    ("let api_key = String::from(\"VALUE\");", TOKEN),
    ("ENV API_TOKEN VALUE", TOKEN),
    ("smtp.login(\"ci@example.com\", \"VALUE\")", TOKEN),
    ("requests.get(url, auth=('ci', 'VALUE'))", TOKEN),
    ("Use `VALUE` as the API key.", TOKEN),
    ("  password: VALUE\n", "Summer_Breeze"),
    ("  POSTGRES_PASSWORD: VALUE\n", "supersecret"),
    ("[client]\nuser = ci\npassword = VALUE\n", "correcthorse"),
    ("db.password=VALUE\n", "Winter.<d4>"),
    ("DB_PASSWORD='VALUE'", "$ummerTime"),
    ("DB_PASSWORD=VALUE", "Test@<d5>"),
    ("curl -fsSu ci:VALUE https://example.com", PASSWORD),
    ("- **API key:** `VALUE`", TOKEN),
    ("The password for the staging database is VALUE", PASSWORD),
    (
        "users:\n- user:\n    client-key-data: VALUE\n",
        "LS0tLS1CRUdJTi<b2200>",
    ),
    (
        r#"{"user": {"client-key-data": "VALUE"}}"#,
        "LS0tLS1CRUdJTi<b2200>",
    ),
    ("users:\n- user:\n    token: VALUE\n", "<l6>.<l16>"),
    ("kind: Secret\ndata:\n  db-password: VALUE\n", "<b22>=="),
    ("env:\n- name: DB_PASSWORD\n  value: \"VALUE\"\n", PASSWORD),
    (
        r#"{"Parameter": {"Name": "/prod/db/password", "Type": "SecureString", "Value": "VALUE"}}"#,
        PASSWORD,
    ),
    (
        r#"{"db_password": {"sensitive": true, "type": "string", "value": "VALUE"}}"#,
        PASSWORD,
    ),
    (
        r#"{"Credentials": {"SessionToken": "VALUE"}}"#,
        "IQoJ<b700>",
    ),
    (
        r#"{"SecretString": "{\"user\":\"app\",\"password\":\"VALUE\"}"}"#,
        PASSWORD,
    ),
    (r#"{"args": ["serve", "--api-key", "VALUE"]}"#, TOKEN),
    (r#"{"headers": {"Authorization": "Basic VALUE"}}"#, "<b27>="),
    (r#"{"headers": {"Cookie": "lang=en; sid=VALUE"}}"#, TOKEN),
    ("machine api.example.com login ci password VALUE", "<L12>"),
    (
        "1\tmachine api.example.com\n2\t  login ci\n3\t  password VALUE\n",
        "bluewalrus",
    ),
    ("db.example.com:5432:app:deploy:VALUE\n", PASSWORD),
    ("localhost:*:*:deploy:VALUE", PASSWORD),
    ("[pypi]\nusername = ci\npassword = VALUE\n", PASSWORD),
    ("//registry.example.com/:_auth=VALUE", "<b30>=="),
    ("//registry.example.com/:_authToken=VALUE", UUID),
    (r#"{"auths": {"ghcr.io": {"auth": "VALUE"}}}"#, "<b40>"),
    ("[registry]\ntoken = \"VALUE\"", TOKEN),
    (
        "<server><username>ci</username><password>VALUE</password></server>",
        PASSWORD,
    ),
    (
        "<add key=\"ClearTextPassword\" value=\"VALUE\" />",
        PASSWORD,
    ),
    ("define( 'DB_PASSWORD', 'VALUE' );", "<A2><p14>"),
    ("[Interface]\nPrivateKey = VALUE\n", "<b43>="),
    ("[Peer]\nPresharedKey = VALUE\n", "<b43>="),
    (
        "Private-Lines: 3\nVALUE\nPrivate-MAC: 00",
        "<b64>\n<b64>\n<b20>",
    ),
    (
        "VALUE KEY-----\n",
        "<b64>\n<b64>\n<b22>==\n-----END RSA PRIVATE",
    ),
    ("curl -s -u admin:VALUE https://example.com", PASSWORD),
    ("curl https://example.com \\\n  --user 'VALUE:'", TOKEN),
    ("mysql -h db -u root -pVALUE app", PASSWORD),
    ("sshpass -p 'VALUE' ssh -p 2222 host", PASSWORD),
    ("docker login -u ci -p VALUE ghcr.io", PASSWORD),
    ("redis-cli -h cache -a VALUE ping", PASSWORD),
    ("deploy --user ci --password VALUE", "walrus<d4>"),
    ("deploy --password=VALUE", PASSWORD),
    ("aws configure set aws_secret_access_key VALUE", "<b40>"),
    ("gh secret set DEPLOY_TOKEN --body \"VALUE\"", TOKEN),
    ("CREATE USER app WITH PASSWORD 'VALUE';", PASSWORD),
    ("CREATE USER 'app'@'%' IDENTIFIED BY 'VALUE';", PASSWORD),
    ("Cookie: theme=dark; session=VALUE", TOKEN),
    (
        "< set-cookie: connect.sid=VALUE; Path=/; HttpOnly",
        "s%3A<u32>.<A43>",
    ),
    (
        "https://b.s3.amazonaws.com/a?X-Amz-Expires=60&X-Amz-Signature=VALUE",
        "<h64>",
    ),
    (
        "https://a.blob.core.windows.net/c?sv=2024-11-04&sig=VALUE&sp=r",
        "<A20>%2B<A22>%3D",
    ),
    ("https://maps.example.com/api?q=1&key=VALUE", TOKEN),
    (
        "AccountName=a;AccountKey=VALUE;EndpointSuffix=core.windows.net",
        "<b86>==",
    ),
    (
        "Endpoint=sb://a/;SharedAccessKeyName=Root;SharedAccessKey=VALUE",
        "<b43>=",
    ),
    ("Server=db;User Id=sa;Password=VALUE;Encrypt=true", PASSWORD),
    ("postgres://app:VALUE@db:5432/main", PASSWORD),
    ("git clone https://VALUE@git.example.com/a.git", "<h40>"),
];
