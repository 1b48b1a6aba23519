package pluginv1

import (
	"fmt"
	"slices"
	"strings"
)

// Check says what is wrong with a plugin's declarations, if anything.
func (r *DescribeResponse) Check() error {
	seen := map[string]bool{}
	for _, a := range r.Actions {
		if seen[a.Name] {
			return fmt.Errorf("two actions are named %q", a.Name)
		}
		seen[a.Name] = true
		if err := a.check(); err != nil {
			return fmt.Errorf("action %q: %w", a.Name, err)
		}
	}
	return nil
}

func (a *Action) check() error {
	switch {
	case !isName(a.Name):
		return fmt.Errorf("the name must be of %s", nameParts)
	case a.Phase != "before" && a.Phase != "after" && a.Phase != "notify":
		return fmt.Errorf("the phase is %q; use before, after or notify", a.Phase)
	case a.Phase != "before" && (a.Cleanup || a.Isolates):
		return fmt.Errorf("only a before action may declare cleanup or isolates, and this one is %s", a.Phase)
	}
	// These keys of a step's or notifier's table never reach the action.
	reserved := []string{"use", "command", "env", "timeout", "on", "repair", "cleanup", "skip_if_empty"}
	if a.Phase == "notify" {
		reserved = []string{"plugin", "on", "jobs"}
	}
	types := []string{"string", "bool", "int", "number", "duration", "strings"}
	seen := map[string]bool{}
	for _, o := range a.Options {
		switch {
		case !isName(o.Name):
			return fmt.Errorf("the name of option %q must be of %s", o.Name, nameParts)
		case seen[o.Name]:
			return fmt.Errorf("two options are named %q", o.Name)
		case slices.Contains(reserved, o.Name):
			return fmt.Errorf("option %q has the name of one of orchestrator's own keys; rename it", o.Name)
		case !slices.Contains(types, o.Type):
			return fmt.Errorf("option %q has the type %q; use one of %s", o.Name, o.Type, strings.Join(types, ", "))
		}
		seen[o.Name] = true
	}
	return nil
}

const nameParts = "letters, digits, _ and -"

func isName(s string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}
