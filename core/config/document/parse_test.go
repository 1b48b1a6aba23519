package document

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
)

const awkward = `# "a comment [with] { noise
a = """
b = 1 \
  "" still a""""
'c.d' . "e\u0066" = 'x#y' # comment
list = [ # comment
  1979-05-27 07:32:00, [0x1f, -1.5e3],

  { k = true,
    l.m = '''
'''' },
]
[[t.u]]
v = 1
[t.u.w]
x = 2
[[t.u]]
v = 3
[t]
`

func leaves(n *Node) (all []string) {
	if n.Kind != Table && n.Kind != List {
		return []string{fmt.Sprintf("%d %s=%s", n.Line, n.Path(), n.Text)}
	}
	for _, item := range n.Items {
		all = append(all, leaves(item)...)
	}
	return all
}

func TestLines(t *testing.T) {
	root, faults := Parse(awkward)
	if faults != nil {
		t.Fatal(faults)
	}
	want := []string{
		`2 a=b = 1 "" still a"`, `5 "c.d".ef=x#y`, "7 list=1979-05-27 07:32:00", "7 list=0x1f", "7 list=-1.5e3",
		"9 list.k=true", "10 list.l.m='", "14 t.u.v=1", "16 t.u.w.x=2", "18 t.u.v=3",
	}
	if got := leaves(root); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestBackslashes(t *testing.T) {
	for _, body := range []string{
		`C:\temp\new`, `C:\Users\me`, `type d:\notes.txt`, `.\test`, `..\new`, `%USERPROFILE%\notes`, `\\server\temp`,
		`C:\\a\new`, `scripts\test.cmd`, `out\build`, `a\reports`, `grep \bword`, `C:\temp\`,
	} {
		if _, faults := Parse(`a = "` + body + `"`); len(faults) != 1 || !strings.Contains(faults[0].Message, "single quotes") {
			t.Errorf("%s: %v", body, faults)
		}
		if root, faults := Parse(`a = '` + body + `'`); faults != nil || root.Get("a").Text != body {
			t.Errorf("%s in single quotes: %v", body, faults)
		}
	}
	for _, body := range []string{
		`Steps:\n1. look\n2. report`, `One.\nTwo.\n\nThree`, `a\tb`, `C:\\temp\\new`, `printf '%s\\n' x`, `printf %s\n`,
		`say \"hi\"\nthen go`, `caf\u00e9`, `a\r\nb`, `\e[1m`, `Read these:\nmain.py`,
	} {
		if _, faults := Parse(`a = "` + body + `"`); faults != nil {
			t.Errorf("%s: %v", body, faults)
		}
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"a = \"\"\"\nfine\nsee C:\\temp\n\"\"\"", 3, "'''"},
		{"a = \"x”", 1, "curly quote"},
		{"a = [\n‘x’]", 2, "curly quote"},
		{"a\u00a0= 1", 1, "invisible character (U+00A0)"},
		{"a: 1", 1, `expected = and a value after "a"`},
		{"; note", 1, "a comment starts with #"},
		{`a = "say "hi""`, 1, "single quotes"},
		{"a =\nb = 1", 1, "expected a value"},
		{"a = [1,\n2", 1, "never closed"},
		{"a = [1\n[t]", 2, "close what line 1 opened"},
		{"[my job]", 1, "no spaces"},
		{"[café]", 1, "é cannot be part of a name"},
		{"a = 1\n[a.b]", 2, "line 1"},
		{"a = { b = 1, b = 2 }", 1, "already set"},
		{"a = 007", 1, "leading zeros"},
		{"a = '\x01'", 1, "not valid TOML"},
		{"a = " + strings.Repeat("[", 1e5), 1, "nested"},
		{strings.Repeat("a.", 1e5), 1, "nested"},
		{strings.Repeat("a", 1e5), 1, "longer than"},
		{"a = [" + strings.Repeat("1,", MaxNodes+5) + "]", 1, "more than 1000000 values"},
	} {
		_, faults := Parse(c.text)
		if len(faults) != 1 || faults[0].Line != c.line || !strings.Contains(faults[0].Message, c.want) {
			t.Errorf("%.40q: got %v, want %q on line %d", c.text, faults, c.want, c.line)
		}
	}
}

// The scanner must see the structure that the decoder sees, or lines would be
// wrong, values lost, or the bound on nesting passed.
func FuzzScannerAgreesWithDecoder(f *testing.F) {
	f.Add(awkward)
	f.Add("a = {b = [1, {c = \"d\\\"\"}]}\n[e.f]\ng = “h”\n[[i]]\n")
	f.Fuzz(func(t *testing.T, text string) {
		root, faults := Parse(text)
		if faults != nil {
			return
		}
		var decoded any
		if _, err := toml.Decode(text, &decoded); err != nil {
			t.Fatalf("accepted, though %v", err)
		}
		if got, want := len(leaves(root)), count(decoded); got != want {
			t.Fatalf("%d values, want %d", got, want)
		}
	})
}

func count(value any) (n int) {
	switch v := value.(type) {
	case map[string]any:
		for _, item := range v {
			n += count(item)
		}
	case []map[string]any:
		for _, item := range v {
			n += count(item)
		}
	case []any:
		for _, item := range v {
			n += count(item)
		}
	default:
		n = 1
	}
	return n
}
