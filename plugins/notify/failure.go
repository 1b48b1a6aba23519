package notify

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"example.com/orchestrator/plugins/sdk"
)

// refusal is a failure that trying again cannot mend.
func refusal(format string, args ...any) *sdk.Failure {
	f := sdk.Failf(format, args...)
	f.Permanent = true
	return f
}

// graver picks the failure to report when there are several recipients. One
// that may pass wins, so that the recipient behind it is tried again.
func graver(a, b error) error {
	if f, ok := errors.AsType[*sdk.Failure](a); a == nil || ok && f.Permanent && b != nil {
		return b
	}
	return a
}

// unreachable explains an error of the network without the address in it.
func (d *delivery) unreachable(ctx context.Context, err error) *sdk.Failure {
	const fix = "Check the URL's host and port, and this machine's network and proxy."
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return sdk.Failf("The delivery was stopped before the server answered.")
	case ctx.Err() != nil:
		return sdk.Failf("The server did not answer in time.").Fix(fix)
	case errors.Is(err, io.EOF):
		return sdk.Failf("The server closed the connection without an answer.").Fix(fix)
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return sdk.Failf("The server's name could not be looked up: %s.", d.secrets.quote(dns.Err)).Fix(fix)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return sdk.Failf("The server could not be reached: %s.", d.secrets.quote(err.Error())).Fix(fix)
}

// secrets are the parts of a URL. Services put their tokens in the user, the
// host, the path and the query, so none of it is ever shown.
type secrets []string

func secretsOf(rawURL, key string) secrets {
	rawURL = strings.TrimSpace(rawURL)
	_, rest, _ := strings.Cut(rawURL, "://")
	// The names of options stay, so that an error can say which is misspelt.
	rest = regexp.MustCompile(`[?&][A-Za-z_]{1,24}=([^=])`).ReplaceAllString(rest, "&$1")
	all := secrets{strings.TrimSpace(key)}
	for _, part := range strings.FieldsFunc(rest, func(r rune) bool { return strings.ContainsRune("/:@?&=#,;", r) }) {
		inPath, _ := url.PathUnescape(part)
		inQuery, _ := url.QueryUnescape(part)
		all = append(all, part, inPath, inQuery, url.QueryEscape(inPath), url.PathEscape(inPath))
		// Slack's tokens are rejoined with other separators.
		all = append(all, slices.DeleteFunc(strings.Split(part, "-"), func(s string) bool { return len(s) < 8 })...)
	}
	if u, err := url.Parse(rawURL); err == nil && u.User != nil {
		password, _ := u.User.Password()
		all = append(all, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	all = slices.DeleteFunc(all, func(s string) bool { return s == "" })
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}

// quote makes a server's or a library's words one short line without secrets.
func (s secrets) quote(text string) string {
	text = clean(text)
	for _, secret := range s {
		pattern := regexp.QuoteMeta(strings.ToValidUTF8(secret, "\uFFFD"))
		if len(secret) < 4 {
			// "a" must not be taken out of every word.
			text = regexp.MustCompile(`(^|\W)`+pattern+`(\W|$)`).ReplaceAllString(text, "$1***$2")
		} else {
			text = regexp.MustCompile(`(?i)`+pattern).ReplaceAllString(text, "***")
		}
	}
	return strings.TrimSuffix(line(text, 300), ".")
}
