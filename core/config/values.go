package config

import (
	"runtime"
	"slices"
	"strings"
	"sync"

	"example.com/orchestrator/core/config/document"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

func command() form[job.Command] {
	schema := func() object {
		return anyOf(object{"type": "string"}, object{"type": "array", "minItems": 1, "items": object{"type": []string{"string", "number"}}})
	}
	return form[job.Command]{"command", schema, (*loader).command, func(c job.Command) string {
		if c.Args != nil {
			return showList(c.Args, text.TOMLString)
		}
		return quoteIfSet(c.Line)
	}}
}

func (l *loader) command(n *node) (job.Command, bool) {
	const want = `a line for the shell, or a list such as ["git", "pull"]`
	before, items := l.count, n.Each()
	if n.Kind != document.List && !l.is(n, document.String, want) {
		return job.Command{}, false
	}
	words := make([]string, len(items))
	for i, item := range items {
		words[i], _ = l.literal(item)
	}
	switch {
	case l.count > before:
	case len(words) == 0 || strings.TrimSpace(words[0]) == "":
		l.at(n, "the command is empty; write %s", want)
	case n.Kind == document.String:
		err := checkPasted(unquoted(words[0]))
		if err == nil {
			return job.Command{Line: words[0]}, true
		}
		l.at(n, "%v", err)
	case strings.ContainsAny(words[0], "\t\n"):
		l.at(n, "%v", checkPath(words[0]))
	default:
		// No shell is there to find a program under ~.
		if home, err := expandHome(words[0]); err == nil {
			words[0] = home
		}
		return job.Command{Args: words}, true
	}
	return job.Command{}, false
}

// quoting follows a command line's quotes, one character at a time.
type quoting rune

func (q *quoting) outside(r rune) bool {
	if r == rune(*q) {
		*q = 0
	} else if *q == 0 && (r == '"' || r == '\'') {
		*q = quoting(r)
	}
	return *q == 0
}

// unquoted is what stands outside a line's quotes.
func unquoted(line string) string {
	var q quoting
	return strings.Map(func(r rune) rune {
		if q.outside(r) {
			return r
		}
		return -1
	}, line)
}

// commandWords splits a line at the spaces outside quotes.
func commandWords(line string) (words []string) {
	var q quoting
	start := 0
	for i, r := range line {
		if q.outside(r) && (r == ' ' || r == '\t') {
			words, start = append(words, line[start:i]), i+1
		}
	}
	return append(words, line[start:])
}

// literal is text for a process. A number is kept as it was written, so that
// version 1.10 does not become 1.1.
func (l *loader) literal(n *node) (string, bool) {
	switch {
	case n.Kind == document.Table || n.Kind == document.List || n.Kind == document.Invalid:
		l.expected(n, "text in quotes")
	case strings.Contains(n.Text, "\x00"):
		l.at(n, "a process cannot be given the character U+0000; remove it")
	default:
		return l.keep(n.Text), true
	}
	return "", false
}

var lookupKeys = sync.OnceValue(func() keys[job.Value] {
	return keys[job.Value]{
		field("secret", word(), func(v *job.Value) *string { return &v.Secret }, "A name given to `orchestrator secret set`"),
		field("env", word(), func(v *job.Value) *string { return &v.Env }, "A variable of the daemon's environment"),
		field("command", command(), func(v *job.Value) *job.Command { return &v.Command }, "A command that prints the value"),
	}
})

// value is text or a look-up. Its text may be a password, so it is never shown.
func value() form[job.Value] {
	return form[job.Value]{"value", ref("value"), (*loader).value, func(v job.Value) string {
		if v.IsZero() {
			return ""
		}
		return showValue(v)
	}}
}

func showValue(v job.Value) string {
	if v.Indirect() {
		return showTable(lookupKeys().inline(&v)...)
	}
	return text.TOMLString(fingerprint(v.Text))
}

func (l *loader) value(n *node) (v job.Value, ok bool) {
	if n.Kind != document.Table {
		v.Text, ok = l.literal(n)
		return v, ok
	}
	before := l.count
	lookupKeys().read(l, n, &v, nil)
	if l.count == before && (len(n.Items) != 1 || !v.Indirect()) {
		l.at(n, `write exactly one of { secret = "NAME" }, { env = "NAME" } and { command = "…" }`)
	}
	return v, l.count == before
}

// address is a value that, if it is written out, must be a URL. A message
// never repeats it, as it may hold a token.
func address(example string, schemes ...string) form[job.Value] {
	f := value()
	f.read = func(l *loader, n *node) (job.Value, bool) {
		v, ok := l.value(n)
		v.Text = strings.TrimSpace(v.Text)
		scheme, rest, _ := strings.Cut(v.Text, "://")
		if ok && v.Text != "" && (rest == "" || schemes != nil && !slices.Contains(schemes, strings.ToLower(scheme))) {
			l.at(n, "write a whole URL, such as %q", example)
			return v, false
		}
		return v, ok
	}
	return f
}

type environment = map[string]job.Value

// env makes the key for a table of variables, which adds to those already there.
func env[T any](at func(*T) *environment, doc string) key[T] {
	schema := func() object { return object{"type": "object", "additionalProperties": ref("value")()} }
	k := field("env", form[environment]{label: "table of values", schema: schema, show: func(e environment) string {
		return showTable(showEntries(e, func(_ string, v job.Value) string { return showValue(v) })...)
	}}, at, doc)
	k.read = func(l *loader, n *node, into *T) { *at(into) = l.environment(n, *at(into)) }
	return k
}

func (l *loader) environment(table *node, inherited environment) environment {
	if !l.is(table, document.Table, `a table such as { NAME = "value" }`) || len(table.Items) == 0 || !l.few(table, MaxItems) {
		return inherited
	}
	merged := make(environment, len(inherited)+len(table.Items))
	own := make(map[string]*node, len(table.Items))
	for _, n := range table.Items {
		v, _ := l.value(n)
		upper := strings.ToUpper(n.Key)
		switch twin := own[upper]; {
		case n.Key == "" || strings.ContainsAny(n.Key, "= \t\n\x00"):
			l.at(n, "a variable's name cannot be empty or hold = or a space")
		case upper == "ORCHESTRATOR_JOB" || upper == "ORCHESTRATOR_RUN" || upper == "ORCHESTRATOR_SLOT" || upper == "ORCHESTRATOR_STATE_FILE":
			l.at(n, "orchestrator sets this for every run; use another name")
		// http_proxy beside HTTP_PROXY is usual, and harmless while they agree.
		case twin != nil && showValue(merged[twin.Key]) != showValue(v):
			l.twins(twin, n)
		}
		own[upper], merged[l.keep(n.Key)] = n, v
	}
	for name, v := range inherited {
		_, replaced := merged[name]
		if !replaced && (runtime.GOOS != "windows" || own[strings.ToUpper(name)] == nil) {
			merged[name] = v
		}
	}
	return merged
}
