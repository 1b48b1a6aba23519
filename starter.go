// Package orchestrator holds the example schedules.toml, so that the one in
// the repository is the one that `orchestrator init` writes. To embed the
// engine, import package core.
package orchestrator

import _ "embed" // For the file below.

// Starter is the text of the example file.
//
//go:embed schedules.toml
var Starter string
