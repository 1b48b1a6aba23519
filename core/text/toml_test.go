package text_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"example.com/orchestrator/core/text"
)

func TestTOMLStringTakesTheQuotesThatReadBest(t *testing.T) {
	for s, want := range map[string]string{
		"": `""`, "a && b > c": `"a && b > c"`, `C:\dir`: `'C:\dir'`, `echo "it's" x`: `'''echo "it's" x'''`,
		`'"`: `"'\""`, "a\tb\n\x1b": `"a\tb\n\u001b"`, "\xff": "\"\uFFFD\"",
	} {
		if got := text.TOMLString(s); got != want {
			t.Errorf("%q is written %s, want %s", s, got, want)
		}
	}
}

func TestTOMLReadsBackAsItWas(t *testing.T) {
	parts := []string{"a", " ", ".", "#", "'", "'''", `"`, `\`, "\n", "\r", "\t", "\x00", "\x7f", "\x1b[31m", "é", "\u202e", "😀", "\U000e0001"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		s := ""
		for range random.IntN(6) {
			s += parts[random.IntN(len(parts))]
		}
		for _, key := range []string{"k", s + "k"} {
			line := text.TOMLKey(key) + " = " + text.TOMLString(s)
			var read map[string]string
			if _, err := toml.Decode(line, &read); err != nil || len(read) != 1 || read[key] != s {
				t.Fatalf("%s is read as %q (%v), want %q = %q", line, read, err, key, s)
			}
			if text.Plain(line) != line || strings.Contains(line, "\n") {
				t.Fatalf("%q is not one plain line", line)
			}
		}
	}
}
