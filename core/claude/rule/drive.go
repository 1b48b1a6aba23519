package rule

import "strings"

// FromDrive writes a pattern that begins with a Windows drive as the CLI takes
// it: C:\src is //c/src. Any other pattern is left as it is.
func FromDrive(pattern string) string {
	if len(pattern) > 2 && pattern[1] == ':' && (pattern[2] == '\\' || pattern[2] == '/') {
		return "//" + strings.ToLower(pattern[:1]) + strings.NewReplacer(`\\`, "/", `\`, "/").Replace(pattern[2:])
	}
	return pattern
}
