package sdk

import (
	"maps"
	"os"
	"slices"

	"example.com/orchestrator/plugins/sdk/pluginv1"
)

// bundled is written only while packages are initialised.
var bundled = map[string]Plugin{}

// Bundle makes p a plugin of the running program, which needs no table in
// schedules.toml. Call it from init, after whatever the plugin needs is set up:
// in a process that was started as p's sidecar, it serves p and never returns.
func Bundle(p Plugin) {
	bundled[p.Name] = p
	if len(os.Args) == 2 && os.Args[1] == pluginv1.BundledFlag+p.Name {
		Serve(p)
	}
}

// Bundled returns the bundled plugin of that name.
func Bundled(name string) (Plugin, bool) {
	p, ok := bundled[name]
	return p, ok
}

// BundledNames returns the names of the bundled plugins, sorted.
func BundledNames() []string { return slices.Sorted(maps.Keys(bundled)) }
