package job

// Plugin is a [plugins.NAME] table. A bundled plugin has a name and no command.
type Plugin struct {
	Name    string           `json:"name"`
	Command Command          `json:"command,omitzero"`
	Env     map[string]Value `json:"env,omitempty"`
	SHA256  string           `json:"sha256,omitempty"`
	// Dir is the folder of schedules.toml, where the sidecar starts.
	Dir string `json:"dir,omitempty"`
}

// Action is something that a plugin declares it can do.
type Action struct {
	Name    string         `json:"name"`
	Phase   Phase          `json:"phase"`
	Doc     string         `json:"doc"`
	Options []ActionOption `json:"options"`
	// Cleanup means that the action must be undone however the run ends.
	Cleanup bool `json:"cleanup,omitempty"`
	// Isolates means that the action moves the run into a folder of its own, so
	// agents that share a dir need not take turns.
	Isolates bool `json:"isolates,omitempty"`
	// Requires names an action, as "plugin.action", that an earlier step must use.
	Requires string `json:"requires,omitempty"`
}

// ActionOption is an option that an action declares.
type ActionOption struct {
	Name     string     `json:"name"`
	Type     OptionType `json:"type"`
	Doc      string     `json:"doc"`
	Required bool       `json:"required,omitempty"`
	// Default is the value for people to read; the plugin applies it.
	Default string `json:"default,omitempty"`
}

// OptionType is the kind of value that an option takes.
type OptionType string

// The option types. A duration travels to the plugin as a string in Go's form.
const (
	OptionString   OptionType = "string"
	OptionBool     OptionType = "bool"
	OptionInt      OptionType = "int"
	OptionNumber   OptionType = "number"
	OptionDuration OptionType = "duration"
	OptionStrings  OptionType = "strings"
)
