package document

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
)

const (
	curlyQuotes  = "“”„‘’‚«»"
	curlyMessage = `%c is a curly quote, as word processors type them; write the straight " instead`
)

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func isBare(c byte) bool { return isLetter(c) || c >= '0' && c <= '9' || c == '_' || c == '-' }

func (s *scanner) keyPart(table *Node) (string, bool) {
	start := s.pos
	var name string
	if c := s.peek(); c == '"' || c == '\'' {
		body, ok := s.quotes(table)
		if name = body; !ok {
			return "", false
		}
		if c == '"' && strings.Contains(body, `\`) {
			var decoded struct{ V string }
			if _, err := toml.Decode("V="+s.text[start:s.pos], &decoded); err != nil {
				return "", s.fault(s.line, table, "a key cannot hold this backslash; remove it")
			}
			name = decoded.V
		}
	} else {
		for isBare(s.peek()) {
			s.pos++
		}
		if name = s.text[start:s.pos]; name == "" {
			return "", s.unexpected(table, "a key")
		}
	}
	// The decoder stores each key's whole path.
	if table.length+len(name) > MaxKey {
		return "", s.fault(s.line, table, "this key, with the tables above it, is longer than %d characters; shorten it", MaxKey)
	}
	return name, true
}

// quotes passes over a string of any of TOML's four kinds and returns what
// stands between its quotes.
func (s *scanner) quotes(at *Node) (string, bool) {
	quote, line := s.peek(), s.line
	mark := s.text[s.pos : s.pos+1]
	if three := s.text[s.pos:min(s.pos+3, len(s.text))]; three == `"""` || three == "'''" {
		mark = three
	}
	s.pos += len(mark)
	start := s.pos
	for ; s.pos < len(s.text) && (len(mark) == 3 || s.peek() != '\n'); s.pos++ {
		switch c := s.text[s.pos]; {
		case c == '\n':
			s.line++
		case c == '\\' && quote == '"' && s.pos+1 < len(s.text) && s.text[s.pos+1] != '\n':
			s.pos++
		case c == quote && s.take(mark):
			// Up to two more quotes belong to a multi-line string's text.
			for extra := 0; len(mark) == 3 && extra < 2 && s.peek() == quote; extra++ {
				s.pos++
			}
			return s.text[start : s.pos-len(mark)], true
		}
	}
	body := strings.TrimSpace(s.text[start:s.pos])
	if i := strings.IndexAny(body, curlyQuotes); i >= 0 && len(mark) == 1 {
		r, _ := utf8.DecodeRuneInString(body[i:])
		return "", s.fault(line, at, curlyMessage, r)
	}
	if quote == '"' && strings.HasSuffix(body, `\"`) {
		return "", s.fault(line, at, `the backslash before the last " keeps the text from ending; %s`, literalFix(body[:len(body)-1]))
	}
	return "", s.fault(line, at, `this text is never closed; end it with %s (text over several lines goes between """ and """)`, mark)
}

func (s *scanner) quoted(n *Node) bool {
	start, line, basic := s.pos, s.line, s.peek() == '"'
	body, ok := s.quotes(n)
	if !ok {
		return false
	}
	n.Kind = String
	if !basic {
		return true
	}
	if at, problem := backslash(body); problem != "" {
		s.fault(line+strings.Count(body[:at], "\n"), n, "%s; %s", problem, literalFix(body))
		n.Kind = Invalid
		s.cut(start, "''")
	}
	return true
}

func literalFix(body string) string {
	const double = `double each backslash`
	switch {
	case strings.Contains(body, "\n"):
		return "put the text between ''' and ''', or " + double
	case len(body) > 80 || strings.Contains(body, "'") || strings.Contains(body, `\"`) || strings.Contains(body, `\\`):
		return "use single quotes, or " + double
	}
	return "write '" + body + "' in single quotes, or " + double
}

// backslash finds an escape that TOML refuses, or one that it would accept
// although a Windows path or a regular expression was more likely meant.
func backslash(body string) (at int, problem string) {
	if !strings.Contains(body, `\`) {
		return 0, ""
	}
	word, inPath := 0, false
	for i := 0; i < len(body)-1; i++ {
		if c := body[i]; c != '\\' {
			if strings.IndexByte(" \t\n'\"=(", c) >= 0 {
				word, inPath = i+1, false
			}
			continue
		}
		c, rest := body[i+1], body[i+2:]
		meaning := escapeMeaning(c, rest)
		switch {
		case c == '\\':
			inPath = true
		case c == '"' || endsLine(body[i+1:]):
			word, inPath = i+2, false
		case meaning == "":
			r, _ := utf8.DecodeRuneInString(body[i+1:])
			return i, `\` + string(r) + ` means nothing between double quotes`
		case c == 'b' || c == 'f' || rest != "" && isBare(rest[0]) && (inPath || c == 'r' || c == 'e' || startsPath(body[word:i]) || namesProgram(rest)):
			return i, `between double quotes \` + string(c) + " is " + meaning + ", though this looks like a path or a pattern"
		default:
			word, inPath = i+2, false
		}
		i++
	}
	return 0, ""
}

func endsLine(s string) bool { return strings.HasPrefix(strings.TrimLeft(s, " \t"), "\n") }

func escapeMeaning(c byte, rest string) string {
	digits := 0
	switch c {
	case 't':
		return "a tab"
	case 'n':
		return "a line break"
	case 'r', 'b', 'f', 'e':
		return "a control character"
	case 'x':
		digits = 2
	case 'u':
		digits = 4
	case 'U':
		digits = 8
	}
	if _, err := strconv.ParseUint(rest[:min(digits, len(rest))], 16, 32); err != nil || len(rest) < digits {
		return ""
	}
	return "a character's code"
}

// startsPath recognises C:, ., .., ~ and %VARIABLE% before a backslash.
func startsPath(word string) bool {
	return len(word) == 2 && word[1] == ':' && isLetter(word[0]) ||
		word == "." || word == ".." || word == "~" ||
		len(word) > 3 && word[0] == '%' && word[len(word)-1] == '%' && strings.Count(word, "%") == 2
}

func namesProgram(rest string) bool {
	end := 0
	for end < len(rest) && isBare(rest[end]) {
		end++
	}
	switch strings.ToLower(rest[end:min(end+4, len(rest))]) {
	case ".exe", ".cmd", ".bat", ".ps1":
		return true
	}
	return false
}

// bare passes over a number, a date, true or false, and reports anything else
// as text that lacks its quotes.
func (s *scanner) bare(n *Node) bool {
	stops := "#\n"
	if s.spread {
		stops = "#\n,]}"
	}
	rest := s.text[s.pos:]
	if end := strings.IndexAny(rest, stops); end >= 0 {
		rest = rest[:end]
	}
	word := strings.TrimRight(rest, " \t")
	first, _ := utf8.DecodeRuneInString(word)
	switch lower := strings.ToLower(word); {
	case word == "" || strings.ContainsRune(curlyQuotes, first) || !unicode.IsPrint(first):
		return s.unexpected(n, "a value")
	case isScalar(word):
		n.Kind, n.Text = Integer, word // the decoder settles which kind
		s.pos += len(word)
		return true
	case s.spread && strings.Contains(word, "="):
		return s.unexpected(n, "a value, or the bracket that closes the list above")
	case lower == "true" || lower == "yes" || lower == "on":
		s.fault(s.line, n, "write true, not %s", word)
	case lower == "false" || lower == "no" || lower == "off":
		s.fault(s.line, n, "write false, not %s", word)
	case strings.Trim(word, "0123456789,.") == "":
		s.fault(s.line, n, "%s is not a number as TOML writes them: use a point for decimals, and no commas or leading zeros, as in 0.50", shorten(word))
	case strings.Contains(word, `\`):
		s.fault(s.line, n, "text needs quotes: write '%s'", shorten(word))
	default:
		s.fault(s.line, n, "text needs quotes: write %q", shorten(word))
	}
	start := s.pos
	s.pos += len(word)
	s.cut(start, "''")
	return true
}

func isScalar(word string) bool {
	if _, err := strconv.ParseUint(word, 10, 63); err == nil && word[0] != '0' || word == "true" || word == "false" {
		return true
	}
	if len(word) > 64 || strings.ContainsAny(word, `[]{}"'`) {
		return false
	}
	var decoded any
	_, err := toml.Decode("v="+word, &decoded)
	return err == nil
}
