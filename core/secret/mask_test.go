package secret

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestString(t *testing.T) {
	const odd = `p@ss "wörd"/<1>&!`
	const key = "-----BEGIN KEY-----\r\nMIIEvQIBADAN\r\n  kqhkiG9w0BAQ\r\n}\r\n"
	for _, c := range []struct {
		name     string
		values   []string
		in, want string
	}{
		{"plain", []string{"hunter2"}, "a hunter2 b hunter2", "a *** b ***"},
		{"cut short", []string{"hunter2-hunter3"}, "curl -u hunter2-hu… and hun… hunter2-h", "curl -u ***… and hun… hunter2-h"},
		{"overlapping", []string{"abcdef", "defghi"}, "<abcdefghi>", "<***>"},
		{"one inside another", []string{"token", "my-token-2"}, "my-token-2 my-token-3", "*** my-***-3"},
		{"overlapping itself", []string{"abab"}, "-ababab-", "-***-"},
		{"too short", []string{"1", "yes", "", " \n\n\n\n", `"""`}, `1 yes \"\"\"`, `1 yes \"\"\"`},
		{"shortest", []string{"1234"}, "pin=1234", "pin=***"},
		{"padded", []string{" hunter2\n"}, "[hunter2]", "[***]"},
		{"Go's JSON", []string{odd}, `"p@ss \"wörd\"/\u003c1\u003e\u0026!"`, `"***"`},
		{"JavaScript's JSON", []string{odd}, `"p@ss \"wörd\"/<1>&!"`, `"***"`},
		{"Python's JSON", []string{odd}, `"p@ss \"w\u00f6rd\"/<1>&!"`, `"***"`},
		{"PHP's JSON", []string{odd}, `"p@ss \"w\u00f6rd\"\/<1>&!"`, `"***"`},
		{"query", []string{odd}, "?p=p%40ss+%22w%C3%B6rd%22%2F%3C1%3E%26%21", "?p=***"},
		{"encodeURIComponent", []string{odd}, "?p=p%40ss%20%22w%C3%B6rd%22%2F%3C1%3E%26!", "?p=***"},
		{"lines", []string{key}, "> MIIEvQIBADAN\n> kqhkiG9w0BAQ\n> }\n", "> ***\n> ***\n> }\n"},
		{"short lines", []string{"ab\ncd"}, "ab cd ab\ncd", "ab cd ***"},
	} {
		if got := NewMasker(c.values...).String(c.in); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// slowMask is what masking means, written with no care for speed.
func slowMask(s string, values []string) string {
	hidden := make([]bool, len(s))
	for i := range len(s) {
		for _, v := range values {
			if strings.HasPrefix(s[i:], v) {
				copy(hidden[i:], slices.Repeat([]bool{true}, len(v)))
			}
		}
	}
	var out []byte
	for i := range len(s) {
		if !hidden[i] {
			out = append(out, s[i])
		} else if i == 0 || !hidden[i-1] {
			out = append(out, Mask...)
		}
	}
	return string(out)
}

func TestAnySplitGivesTheSameOutputAtOnce(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		letters := 2 + r.IntN(3)
		word := func(n int) string {
			b := make([]byte, n)
			for i := range b {
				b[i] = byte('a' + r.IntN(letters))
			}
			return string(b)
		}
		shortest := []int{MinMasked, 9, 40}[r.IntN(3)]
		values := make([]string, 1+r.IntN(4))
		for i := range values {
			values[i] = word(shortest + r.IntN(6))
		}
		in := ""
		for range r.IntN(10) {
			v := values[r.IntN(len(values))]
			in += []string{v, v[:r.IntN(len(v))], v[r.IntN(len(v)):], word(r.IntN(9))}[r.IntN(4)]
		}

		m, want := NewMasker(values...), slowMask(in, values)
		var out strings.Builder
		w := m.Writer(&out)
		for at := 0; at < len(in); {
			end := min(at+r.IntN(1<<r.IntN(8)+1), len(in))
			if n, err := io.WriteString(w, in[at:end]); n != end-at || err != nil {
				t.Fatalf("seed %d: wrote %d of %d: %v", seed, n, end-at, err)
			}
			at = end
			mayGrow := slices.ContainsFunc(values, func(v string) bool {
				for n := 1; n < len(v); n++ {
					if strings.HasSuffix(in[:at], v[:n]) {
						return true
					}
				}
				return false
			})
			if !mayGrow && out.String() != slowMask(in[:at], values) {
				t.Fatalf("seed %d: values %q: only %q came of %q", seed, values, out.String(), in[:at])
			}
		}
		if err := w.Close(); err != nil || out.String() != want || m.String(in) != want {
			t.Fatalf("seed %d: values %q in %q:\nwriter %q (%v)\nstring %q\nwant   %q", seed, values, in, out.String(), err, m.String(in), want)
		}
	}
}

func TestOnlyTheStartOfAValueIsHeld(t *testing.T) {
	var out strings.Builder
	w := NewMasker("hunter2").Writer(&out)
	for _, step := range [][2]string{{"go hun", "go "}, {"t", "go "}, {"ing", "go hunting"}, {" hunter2", "go hunting ***"}} {
		if fmt.Fprint(w, step[0]); out.String() != step[1] {
			t.Fatalf("after %q: got %q, want %q", step[0], out.String(), step[1])
		}
	}
}

func TestLargeWriteTakesLittleMemory(t *testing.T) {
	var out bytes.Buffer
	w := NewMasker("hunter2").Writer(&out).(*writer)
	fmt.Fprint(w, strings.Repeat("a hunter2", 1<<19))
	if err := w.Close(); err != nil || out.String() != strings.Repeat("a ***", 1<<19) {
		t.Fatalf("wrong output; error %v", err)
	}
	if size := cap(w.held) + cap(w.out); size > 4*piece {
		t.Errorf("the buffers grew to %d bytes", size)
	}
}

func TestAddWhileInUse(t *testing.T) {
	m := NewMasker()
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			var out strings.Builder
			w, value := m.Writer(&out), fmt.Sprint("value-", i)
			fmt.Fprint(w, "is ")
			m.Add(value)
			fmt.Fprint(w, value)
			if err := w.Close(); err != nil || out.String() != "is ***" {
				t.Errorf("got %q, %v", out.String(), err)
			}
		})
	}
	group.Wait()
}

func TestNilMaskerHidesNothing(t *testing.T) {
	var m *Masker
	var out strings.Builder
	if fmt.Fprint(m.Writer(&out), "text"); out.String() != "text" || m.String("text") != "text" {
		t.Errorf("got %q and %q", out.String(), m.String("text"))
	}
}

func TestWriteErrorIsReturned(t *testing.T) {
	r, to := io.Pipe()
	_ = r.Close()
	if _, err := io.WriteString(NewMasker("hunter2").Writer(to), "text"); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkCopy takes 200 MB from a pipe to a file, as a run's log does.
func BenchmarkCopy(b *testing.B) {
	block := bytes.Repeat([]byte("2027-01-02T03:04:05Z step 17: compiled src/server/handlers.go ok\n"), 1000)
	keys := []string{"sk-test-" + strings.Repeat("Zx9Qw", 19), "https://hooks.example.com/T01/B02/aB3dE6gH9jK2mN5p", "correct horse/battery"}
	for name, values := range map[string][]string{"plain": nil, "keys": keys, "eight-bytes": append(keys, "s3cr3t!x"), "four-bytes": append(keys, "9431")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r, to, err := os.Pipe()
				log, err2 := os.Create(filepath.Join(b.TempDir(), "log"))
				if err := errors.Join(err, err2); err != nil {
					b.Fatal(err)
				}
				go func() {
					defer to.Close()
					for range 200e6 / len(block) {
						_, _ = to.Write(block)
					}
				}()
				w := NewMasker(values...).Writer(log)
				_, err = io.Copy(w, r)
				if err := errors.Join(err, w.Close(), r.Close(), log.Close(), os.Remove(log.Name())); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
