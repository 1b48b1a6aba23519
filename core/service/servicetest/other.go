//go:build !linux && !windows

package servicetest

// There is no service here, and so nothing to stand in for.
var programs map[string]func(System, []string) error
