package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"example.com/orchestrator/core/config/document"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/schedule"
	"example.com/orchestrator/core/text"
)

const none = `"none"`

// scalar makes a form that parses a single value from its text, so that 40
// and "40" are the same.
func scalar[V any](label string, schema func() object, parse func(string) (V, error), show func(V) string) form[V] {
	return form[V]{label, schema, func(l *loader, n *node) (v V, ok bool) {
		written := strings.TrimSpace(n.Text)
		switch n.Kind {
		case document.Table, document.List, document.Invalid:
			l.expected(n, "a single value")
			return v, false
		case document.Integer, document.Float:
			written = strconv.FormatFloat(n.Number, 'f', -1, 64)
		}
		v, err := parse(written)
		if err != nil {
			l.at(n, "%v", err)
		}
		return v, err == nil
	}, show}
}

// textual makes a form for quoted text, which check may refuse or rewrite.
func textual(label string, check func(*loader, string) (string, error)) form[string] {
	return form[string]{label, typed("string"), func(l *loader, n *node) (string, bool) {
		if !l.is(n, document.String, "text in quotes") {
			return "", false
		}
		s, err := check(l, n.Text)
		if err != nil {
			l.at(n, "%v", err)
		}
		return l.keep(s), err == nil
	}, quoteIfSet}
}

// word is text without spaces, such as a secret's name. It may be empty.
func word() form[string] { return textual("text", checkWord) }

func checkWord(_ *loader, s string) (string, error) {
	if s = strings.TrimSpace(s); strings.ContainsFunc(s, func(r rune) bool { return r == ' ' || r == ',' || !unicode.IsPrint(r) }) {
		return "", fmt.Errorf("%s is more than one word; write a single name", text.TOMLString(s))
	}
	return s, nil
}

// checkPasted refuses a no-break space and its kin where a program would not
// take them for the space that they look like.
func checkPasted(s string) error {
	for _, r := range s {
		if r > unicode.MaxASCII && unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' {
			return fmt.Errorf("there is an invisible character (%U) in this, as pasting leaves; delete it or type a plain space", r)
		}
	}
	return nil
}

// listOf also takes one item without its brackets. An empty list is not nil.
func listOf[V any](item form[V]) form[[]V] {
	schema := func() object { return anyOf(item.schema(), object{"type": "array", "items": item.schema()}) }
	return form[[]V]{"list of " + item.label, schema, func(l *loader, n *node) ([]V, bool) {
		if !l.few(n, MaxItems) {
			return nil, false
		}
		before, items := l.count, n.Each()
		list := make([]V, len(items))
		for i, each := range items {
			if each.Kind == document.String && strings.TrimSpace(each.Text) == "" {
				l.at(each, "this is empty; remove it, or write [] for an empty list")
			} else if !l.full() {
				list[i], _ = item.read(l, each)
			}
		}
		return list, l.count == before && !l.full()
	}, func(list []V) string {
		if list == nil {
			return ""
		}
		return showList(list, item.show)
	}}
}

func choice[V ~string](values ...V) form[V] {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = string(v)
	}
	fold := func(s string) string {
		return strings.Map(func(r rune) rune {
			if r == '_' || r == '-' || r == ' ' {
				return -1
			}
			return r
		}, strings.ToLower(s))
	}
	return scalar("`"+strings.Join(words, "`, `")+"`", func() object { return object{"enum": words} }, func(s string) (V, error) {
		if i := slices.IndexFunc(words, func(w string) bool { return fold(w) == fold(s) }); i >= 0 {
			return values[i], nil
		}
		return "", fmt.Errorf("%s is not one of the choices%s", text.TOMLString(s), hint(s, words))
	}, func(v V) string { return quoteIfSet(string(v)) })
}

// convert is a form of W that is written like a V.
func convert[V, W any](f form[V], to func(V) W, from func(W) V) form[W] {
	return form[W]{f.label, f.schema, func(l *loader, n *node) (W, bool) {
		v, ok := f.read(l, n)
		return to(v), ok
	}, func(w W) string { return f.show(from(w)) }}
}

// quiet shows nothing for the zero value.
func quiet[V comparable](f form[V]) form[V] {
	show := f.show
	f.show = func(v V) string {
		if v == *new(V) {
			return ""
		}
		return show(v)
	}
	return f
}

// orNone adds "none", kept as zero, to a form that refuses zero itself.
func orNone[V comparable](f form[V], synonyms ...string) form[V] {
	var zero V
	schema := func() object { return anyOf(f.schema(), object{"const": "none"}) }
	return form[V]{f.label + ", `none`", schema, func(l *loader, n *node) (V, bool) {
		if s := strings.ToLower(strings.TrimSpace(n.Text)); s == "none" || slices.Contains(synonyms, s) {
			return zero, true
		}
		if amount, err := strconv.ParseFloat(strings.Trim(n.Text, "$ smhdKMGB"), 64); err == nil && amount == 0 {
			l.at(n, `%s could mean nothing at all or no limit; write "none" for no limit, or a value above zero`, n.Describe())
			return zero, false
		}
		return f.read(l, n)
	}, func(v V) string {
		if v == zero {
			return none
		}
		return f.show(v)
	}}
}

func boolean() form[bool] {
	return scalar("`true`, `false`", typed("boolean"), func(s string) (bool, error) {
		switch strings.ToLower(s) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("write true or false, not %s", text.TOMLString(s))
	}, strconv.FormatBool)
}

// whole is a whole number. It may be followed by its unit.
func whole(least, most int, unit string) form[int] {
	schema := func() object { return object{"type": "integer", "minimum": least, "maximum": most} }
	return scalar("number", schema, func(s string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(s, unit)))
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("write a whole number from %d to %d, not %s", least, most, text.TOMLString(s))
		}
		return n, nil
	}, strconv.Itoa)
}

// duration is above zero.
func duration() form[time.Duration] {
	return scalar("duration", typed("string"), func(s string) (time.Duration, error) {
		d, err := schedule.ParseDuration(s)
		if err == nil && d <= 0 {
			err = errors.New(`write a duration above zero, such as "15m"`)
		}
		return d, err
	}, showDuration)
}

// delay is a duration for which zero and "none" plainly mean the same.
func delay() form[time.Duration] {
	f := orNone(duration(), "off")
	read := f.read
	f.read = func(l *loader, n *node) (time.Duration, bool) {
		if d, err := schedule.ParseDuration(n.Text); n.Text == "0" || err == nil && d == 0 {
			return 0, true
		}
		return read(l, n)
	}
	return f
}

func money() form[job.Money] {
	const most = 1e9
	schema := func() object { return object{"type": []string{"number", "string"}, "exclusiveMinimum": 0} }
	return scalar("dollars", schema, func(s string) (job.Money, error) {
		if strings.Contains(s, ",") {
			return 0, fmt.Errorf("the comma in %s could mark decimals or thousands; write a point for decimals and no commas, as in 0.50 or 1000", text.TOMLString(s))
		}
		amount, err := strconv.ParseFloat(strings.Trim(strings.ToUpper(s), "USD$ \u00a0"), 64)
		if err != nil || math.IsNaN(amount) || amount > most || job.Dollars(amount) <= 0 {
			return 0, fmt.Errorf("write an amount of US dollars above zero, such as 0.50, not %s", text.TOMLString(s))
		}
		return job.Dollars(amount), nil
	}, job.Money.Decimal)
}

func size() form[int64] {
	return scalar("size", typed("string"), func(s string) (int64, error) {
		n, err := humanize.ParseBytes(s)
		if err != nil || n == 0 || n > math.MaxInt64 || strings.Contains(s, ",") || strings.Trim(s, "0123456789.") == "" {
			return 0, fmt.Errorf(`write a size with its unit and no commas, such as "500MB" or "1.5GB", not %s`, text.TOMLString(s))
		}
		return int64(n), nil
	}, func(n int64) string {
		return text.TOMLString(strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.Bytes(uint64(n))))
	})
}

func zone() form[string] {
	return textual("zone", func(_ *loader, s string) (string, error) {
		if s = strings.TrimSpace(s); s == "" || strings.EqualFold(s, "local") {
			return "", nil
		}
		z, err := schedule.Zone(s)
		if err != nil {
			return "", err
		}
		return z.String(), nil
	})
}

func window() form[job.Window] {
	return orNone(scalar("hours", typed("string"), schedule.ParseWindow, func(w job.Window) string { return text.TOMLString(w.String()) }))
}
