package sdk

// bundled is written only while packages are initialised.
var bundled = map[string]Plugin{}

// Bundle makes p a plugin of the running program, which needs no table in
// schedules.toml. Call it from init, after whatever the plugin needs is set up.
func Bundle(p Plugin) { bundled[p.Name] = p }
