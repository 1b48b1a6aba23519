package job

import (
	"encoding/json"
	"time"
)

// Agent is the part of a job that concerns Claude Code.
type Agent struct {
	// Prompt is the text of prompt or of prompt_file, as it was at loading. It
	// is empty when the job's inbox supplies the whole prompt.
	Prompt     string `json:"prompt,omitempty"`
	PromptFile string `json:"prompt_file,omitempty"`
	// Rules is the text of RulesFile.
	Rules     string `json:"rules,omitempty"`
	RulesFile string `json:"rules_file,omitempty"`

	Model         string `json:"model,omitempty"`
	FallbackModel string `json:"fallback_model,omitempty"`
	Effort        string `json:"effort,omitempty"`

	Access Access   `json:"access"`
	Allow  []string `json:"allow,omitempty"`
	Deny   []string `json:"deny,omitempty"`
	// Tools replaces the tools that Access and Allow imply. Nil leaves them;
	// an empty list is an agent with no tools.
	Tools []string `json:"tools,omitzero"`
	// PermissionMode is the CLI's; empty is dontAsk.
	PermissionMode string   `json:"permission_mode,omitempty"`
	AddDirs        []string `json:"add_dirs,omitempty"`
	// MCPConfig is the path of a file of MCP servers.
	MCPConfig    string `json:"mcp_config,omitempty"`
	Bare         bool   `json:"bare,omitempty"`
	TrustProject bool   `json:"trust_project,omitempty"`
	AllowDenials bool   `json:"allow_denials,omitempty"`

	// Budget covers one whole run and is always above zero.
	Budget Money `json:"budget_usd"`
	Caps   Caps  `json:"caps,omitzero"`
	// Billing is empty when the first run chooses.
	Billing       Billing       `json:"billing,omitempty"`
	MaxTurns      int           `json:"max_turns"`
	Continuations int           `json:"continuations,omitempty"`
	KeepSession   bool          `json:"keep_session,omitempty"`
	BashTimeout   time.Duration `json:"bash_timeout,omitempty"`

	// Schema is the content of SchemaFile.
	Schema     json.RawMessage `json:"schema,omitempty"`
	SchemaFile string          `json:"schema_file,omitempty"`
	// ExpectFiles are relative to the run's folder and may hold placeholders.
	ExpectFiles []string `json:"expect_files,omitempty"`
}

// Access is how far an agent may go inside its folder.
type Access string

// The levels of access.
const (
	AccessRead Access = "read"
	AccessEdit Access = "edit"
)

// Billing names the credential that pays for an agent.
type Billing string

// The ways to pay.
const (
	BillingSubscription Billing = "subscription"
	BillingAPIKey       Billing = "api_key"
	BillingProvider     Billing = "provider"
)

// Caps limits spend across runs. Zero is no cap.
type Caps struct {
	Daily   Money `json:"daily_usd,omitempty"`
	Monthly Money `json:"monthly_usd,omitempty"`
}

// Budget is the [budget] table.
type Budget struct {
	Caps
	QuotaPercent int  `json:"quota_percent"`
	AllowOverage bool `json:"allow_overage"`
}

// Allowance is a reading of how much of a subscription has been used.
type Allowance struct {
	At       time.Time `json:"at"`
	FiveHour Quota     `json:"five_hour"`
	SevenDay Quota     `json:"seven_day"`
	// Overage means that requests are being billed beyond the subscription.
	Overage bool `json:"overage"`
}

// Quota is one of a subscription's rolling limits.
type Quota struct {
	Percent  float64   `json:"percent"`
	ResetsAt time.Time `json:"resets_at,omitzero"`
}

// NothingToReport is the whole answer of an agent that has no findings.
// No report is sent for it.
const NothingToReport = "NOTHING_TO_REPORT"
