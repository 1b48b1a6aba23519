// Package pluginv1 is version 1 of the wire protocol, shared by orchestrator and
// package sdk. A plugin's author has no need of it.
package pluginv1

//go:generate go run -C ../../../tools/protogen . ../.. plugins/sdk/pluginv1/plugin.proto

// The handshake. The cookie only tells a plugin that orchestrator started it.
const (
	Version     = 1
	CookieKey   = "ORCHESTRATOR_PLUGIN"
	CookieValue = "sidecar"
)

// BundledFlag and a plugin's name form the one argument that makes a
// program serve that bundled plugin.
const BundledFlag = "--serve-plugin="

// MaxMessage is the size in bytes of the largest message, in either direction.
const MaxMessage = 64 << 20

// Window is the size of gRPC's flow-control window. A fixed one spares each call
// the pings with which gRPC would measure a network that is not there.
const Window = 1 << 20

// StderrMark and a newline end a call's output. See Outcome.StderrMarked.
const StderrMark = "\x00"
