package config

import (
	"slices"
	"strings"

	"example.com/orchestrator/core/config/document"
	"example.com/orchestrator/core/text"
)

// form is one way of writing a value: how it is read, shown and described.
type form[V any] struct {
	// label names the form in the reference.
	label string
	// schema is a function because few commands need it.
	schema func() object
	// read reports what is wrong with the node and then returns false.
	read func(*loader, *node) (V, bool)
	// show writes the value as TOML, or "" if it is unset.
	show func(V) string
}

// key is one row of the key table, for a table that is read into a T.
type key[T any] struct {
	name, label, doc string
	// unset describes the default where the value alone does not.
	unset  string
	schema func() object
	read   func(*loader, *node, *T)
	show   func(*T) string
}

// field makes the key that keeps a value of some form in a field of T.
func field[T, V any](name string, f form[V], at func(*T) *V, doc string) key[T] {
	return key[T]{
		name: name, label: f.label, doc: doc, schema: f.schema,
		read: func(l *loader, n *node, into *T) {
			if v, ok := f.read(l, n); ok {
				*at(into) = v
			}
		},
		show: func(from *T) string { return f.show(*at(from)) },
	}
}

func (k key[T]) otherwise(unset string) key[T] {
	k.unset = unset
	return k
}

type keys[T any] []key[T]

func (ks keys[T]) find(name string) *key[T] {
	for i := range ks {
		if len(ks[i].name) == len(name) && strings.EqualFold(ks[i].name, name) {
			return &ks[i]
		}
	}
	return nil
}

func (ks keys[T]) names() []string {
	names := make([]string, len(ks))
	for i := range ks {
		names[i] = ks[i].name
	}
	return names
}

// read fills into from a table, which may be absent. An entry that is not
// among the keys is an error, unless other is given and accepts it.
func (ks keys[T]) read(l *loader, table *node, into *T, other func(*node) bool) {
	for _, n := range l.entries(table) {
		if k := ks.find(n.Key); k != nil {
			k.read(l, n, into)
		} else if (other == nil || !other(n)) && !l.full() {
			l.add(n.Line, table.Path(), "unknown key "+text.TOMLString(n.Key)+l.advice(n, ks.names()))
		}
	}
}

// inline shows the keys that are set, as the entries of an inline table.
func (ks keys[T]) inline(from *T) []string {
	var entries []string
	for _, k := range ks {
		if value := k.show(from); value != "" {
			entries = append(entries, k.name+" = "+value)
		}
	}
	return entries
}

// entries returns a table's entries, less any that repeats another in another
// letter case.
func (l *loader) entries(table *node) []*node {
	if table == nil || !l.is(table, document.Table, "a table") {
		return nil
	}
	if !slices.ContainsFunc(table.Items, func(n *node) bool { return n.Key != strings.ToLower(n.Key) }) {
		return table.Items
	}
	first := make(map[string]*node, len(table.Items))
	return slices.DeleteFunc(slices.Clone(table.Items), func(n *node) bool {
		twin, repeated := first[strings.ToLower(n.Key)]
		if repeated {
			l.twins(twin, n)
		} else {
			first[strings.ToLower(n.Key)] = n
		}
		return repeated
	})
}

func (l *loader) twins(first, second *node) {
	l.at(second, "%q and %q on line %d differ only in letter case; keep one, or rename it", second.Key, first.Key, first.Line)
}

// few reports a list or a table with more than most items.
func (l *loader) few(n *node, most int) bool {
	if n != nil && len(n.Items) > most {
		l.at(n, "there are %d of these, and the limit is %d; use fewer", len(n.Items), most)
		return false
	}
	return true
}

// is reports a value of another kind than the one wanted.
func (l *loader) is(n *node, kind document.Kind, want string) bool {
	if n.Kind != kind {
		l.expected(n, want)
	}
	return n.Kind == kind
}

func (l *loader) expected(n *node, want string) {
	l.at(n, "expected %s, not %s", want, n.Describe())
}

// advice says what was probably meant by an unknown key.
func (l *loader) advice(n *node, known []string) string {
	name, top := strings.ToLower(n.Key), n.Parent == l.root
	if top {
		known = append(known, sections()...)
	}
	switch {
	case slices.Contains(known, otherName(name)):
		return "; did you mean " + text.TOMLString(otherName(name)) + "?"
	case top && allJobKeys().find(name) != nil:
		return "; it belongs under a [jobs.NAME] header, or under [defaults]"
	case top && n.Kind == document.Table && (n.Get("command") != nil || hasPrompt(n)):
		return "; a job's header is [jobs." + n.Key + "]"
	case n.Kind == document.Table && n.Parent.Parent == l.root.Get("jobs") && !top && (n.Get("command") != nil || hasPrompt(n)) && text.Suggest(name, known) == "":
		return "; a job's name has no dots, so write [jobs." + n.Parent.Key + "-" + n.Key + "]"
	case topKeys().find(name) != nil:
		return "; it belongs at the top of the file, before the first [header]"
	case budgetKeys().find(name) != nil:
		return "; it belongs under [budget]"
	case len(known) > 12 && text.Suggest(name, known) == "":
		return "; docs/configuration.md lists the keys"
	}
	return hint(name, known)
}

// otherName translates what other schedulers and the CLI call our keys.
func otherName(name string) string {
	switch strings.ReplaceAll(name, "-", "_") {
	case "cron", "every", "when", "interval":
		return "schedule"
	case "cmd", "run", "script", "exec":
		return "command"
	case "cwd", "workdir", "working_dir", "directory", "path":
		return "dir"
	case "environment":
		return "env"
	case "tz":
		return "timezone"
	case "budget", "max_budget_usd", "max_cost":
		return "budget_usd"
	case "allowed_tools", "allowedtools":
		return "allow"
	case "disallowed_tools", "disallowedtools":
		return "deny"
	case "depends_on", "needs":
		return "follows"
	case "disabled":
		return "enabled"
	}
	return ""
}
