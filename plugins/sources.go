// Package plugins holds the sources of the SDK for plugins/scaffold, since only
// a folder above them can embed them.
package plugins

import "embed"

// Sources has the folder sdk.
//
//go:embed sdk
var Sources embed.FS
