package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"example.com/orchestrator/core/config/document"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

func (l *loader) readPlugins(section *node) {
	l.out.Plugins = map[string]job.Plugin{}
	for _, table := range l.namedTables(section, "plugins", MaxItems) {
		p, before := job.Plugin{Name: l.keep(table.Key), Dir: l.out.Dir}, l.count
		pluginKeys().read(l, table, &p, nil)
		if l.count == before && p.Command.IsZero() && !table.Partial {
			l.at(table, `say how to start the plugin, as in command = ["./plugins/%s"]; a bundled one needs no table`, p.Name)
		}
		// One whose checksum could not be read must not be started.
		if l.out.Plugins[p.Name] = p; l.count > before || table.Partial {
			l.actions[p.Name] = nil
		}
		for _, word := range append(commandWords(p.Command.Line), p.Command.Args...) {
			l.nameIfFile(strings.Trim(word, `"'`))
		}
	}
}

func (l *loader) nameIfFile(word string) {
	path, err := l.resolve(word)
	if err != nil || path == "" {
		return
	}
	for _, path := range []string{path, path + ".exe"} {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			l.name(l.keep(path))
		}
	}
}

// splitAction reads "plugin.action", and spells the plugin as its table does.
func (l *loader) splitAction(name string) (plugin, action string) {
	plugin, action, _ = strings.Cut(strings.TrimSpace(name), ".")
	if declared := l.root.Get("plugins").Get(plugin); declared != nil {
		return l.keep(declared.Key), action
	}
	return strings.ToLower(plugin), action
}

// action returns what a plugin declares for an action, or nil if that is not known.
func (l *loader) action(at *node, plugin, name string, phase job.Phase) *job.Action {
	if l.options.Actions == nil {
		return nil
	}
	actions, asked := l.actions[plugin]
	if !asked {
		var err error
		if actions, err = l.options.Actions(l.out.Plugin(plugin)); err != nil {
			actions = nil
			l.at(at, "%v%s", err, l.nearPlugin(plugin))
		} else if actions == nil {
			actions = []job.Action{}
		}
		l.actions[plugin] = actions
	}
	if actions == nil {
		l.count++
		return nil
	}
	a := findAction(actions, name)
	switch {
	case a == nil:
		names := make([]string, len(actions))
		for i := range actions {
			names[i] = actions[i].Name
		}
		l.at(at, "the plugin %s has no action %q%s", plugin, name, hint(name, names))
	case a.Phase == job.PhaseNotify && phase != a.Phase:
		l.at(at, "%s.%s sends notifications; use it as the plugin of a [notify.NAME] table", plugin, a.Name)
	case a.Phase != phase:
		l.at(at, "%s.%s is a step for %s; move it to a job's %[3]s", plugin, a.Name, a.Phase)
	}
	return a
}

func (l *loader) nearPlugin(name string) string {
	if near := text.Suggest(name, slices.Sorted(maps.Keys(l.out.Plugins))); near != "" && near != name {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

func findAction(actions []job.Action, name string) *job.Action {
	if i := slices.IndexFunc(actions, func(a job.Action) bool { return strings.EqualFold(a.Name, name) }); i >= 0 {
		return &actions[i]
	}
	return nil
}

// readOptions reads an action's options. Without its declaration they are
// taken as they are written. siblings are the table's own keys, for hints.
func (l *loader) readOptions(table *node, entries []*node, action *job.Action, siblings []string) map[string]job.Option {
	var options map[string]job.Option
	if len(entries) > 0 {
		options = make(map[string]job.Option, len(entries))
	}
	if action == nil {
		for _, n := range entries {
			options[l.keep(n.Key)] = l.option(n, writtenType(n))
		}
		return options
	}
	var names []string
	for _, o := range action.Options {
		names = append(names, o.Name)
	}
	misspelt := table.Partial
	for _, n := range entries {
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, n.Key) }); i >= 0 {
			options[names[i]] = l.option(n, action.Options[i].Type)
			continue
		}
		advice := hint(n.Key, slices.Concat(names, siblings))
		if !strings.HasSuffix(advice, "?") {
			advice = hint(n.Key, names)
		}
		l.add(n.Line, table.Path(), fmt.Sprintf("the action %s has no option %s%s", action.Name, text.TOMLString(n.Key), advice))
		misspelt = true
	}
	for _, o := range action.Options {
		if _, set := options[o.Name]; o.Required && !set && !misspelt {
			l.at(table, "the action %s needs the option %s; add %[2]s = … (%s)", action.Name, o.Name, strings.TrimSuffix(o.Doc, "."))
		}
	}
	return options
}

func writtenType(n *node) job.OptionType {
	switch n.Kind {
	case document.Bool:
		return job.OptionBool
	case document.Integer, document.Float:
		return job.OptionNumber
	case document.List:
		return job.OptionStrings
	}
	return job.OptionString
}

func (l *loader) option(n *node, kind job.OptionType) job.Option {
	switch kind {
	case job.OptionBool:
		return literalOption(boolean().read(l, n))
	case job.OptionInt:
		return literalOption(scalar("", nil, parseInteger, nil).read(l, n))
	case job.OptionNumber:
		return literalOption(scalar("", nil, parseNumber, nil).read(l, n))
	case job.OptionDuration:
		d, ok := delay().read(l, n)
		return literalOption(d.String(), ok)
	case job.OptionStrings:
		return literalOption(listOf(form[string]{read: (*loader).literal}).read(l, n))
	}
	v, _ := l.value(n)
	return valueOption(v)
}

func literalOption[V bool | int64 | float64 | string | []string](v V, ok bool) job.Option {
	if !ok {
		return job.Option{}
	}
	literal, _ := json.Marshal(v) // these types always encode
	return job.Option{Literal: literal}
}

func parseInteger(s string) (int64, error) {
	const exact = 1 << 53
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil || n >= exact || n <= -exact {
		return 0, fmt.Errorf("write a whole number of up to 15 digits, not %s", text.TOMLString(s))
	}
	return n, nil
}

func parseNumber(s string) (float64, error) {
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, fmt.Errorf("write a number, not %s", text.TOMLString(s))
	}
	return n, nil
}

// showOption hides text that its name marks as a credential, as env's is hidden.
func showOption(name string, o job.Option) string {
	var s string
	var list []string
	switch {
	case o.Lookup.Indirect():
		return showValue(o.Lookup)
	case json.Unmarshal(o.Literal, &s) == nil:
		for _, private := range []string{"token", "key", "secret", "password", "url", "webhook"} {
			if strings.Contains(strings.ToLower(name), private) {
				return text.TOMLString(fingerprint(s))
			}
		}
		return text.TOMLString(s)
	case json.Unmarshal(o.Literal, &list) == nil:
		return showList(list, text.TOMLString)
	}
	return string(o.Literal)
}
