package notify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"mime/quotedprintable"
	"net"
	"net/mail"
	netsmtp "net/smtp"
	"net/textproto"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nicholas-fedor/shoutrrr/pkg/services/email/smtp"

	"example.com/orchestrator/plugins/sdk"
)

// sendMail takes only the settings from shoutrrr, whose sender waits for ever
// on a silent server and encodes neither headers nor long lines.
func (d *delivery) sendMail(ctx context.Context, c *smtp.Config, event, subject, text string) error {
	from, to, err := addresses(c)
	if err != nil {
		return err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))))
	if err != nil {
		return d.unreachable(ctx, err)
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	client, err := greet(conn, c)
	if err == nil {
		err = client.Mail(from.Address)
	}
	if err != nil {
		return d.mailFailure(ctx, err)
	}
	var failure error
	accepted := false
	for _, address := range to {
		if err := client.Rcpt(address); err != nil {
			failure = graver(failure, d.mailFailure(ctx, err))
		} else {
			accepted = true
		}
	}
	if accepted {
		w, err := client.Data()
		if err == nil {
			_, err = w.Write(letter(from, to, event, subject, text))
			err = errors.Join(err, w.Close())
		}
		if err != nil {
			return d.mailFailure(ctx, err)
		}
	}
	_ = client.Quit() // The server has given its word already.
	return failure
}

func addresses(c *smtp.Config) (from *mail.Address, to []string, err error) {
	var all []*mail.Address
	for _, text := range append([]string{c.FromAddress}, c.ToAddresses...) {
		text = strings.TrimSpace(text)
		address, err := mail.ParseAddress(text)
		if err != nil {
			// The + of me+tag@example.com has been read as a space.
			address, err = mail.ParseAddress(strings.ReplaceAll(text, " ", "+"))
		}
		if err != nil {
			return nil, nil, refusal("The URL's from or to is not a mail address.").Fix("Write them as ?from=me@example.com&to=a@example.com,b@example.com.")
		}
		all = append(all, address)
	}
	if c.FromName != "" {
		all[0].Name = c.FromName
	}
	for _, address := range all[1:] {
		to = append(to, address.Address)
	}
	return all[0], to, nil
}

// greet takes a new connection as far as the login.
func greet(conn net.Conn, c *smtp.Config) (*netsmtp.Client, error) {
	secure := &tls.Config{ServerName: c.Host, InsecureSkipVerify: c.SkipTLSVerify}
	encrypted := c.Encryption == smtp.EncMethods.ImplicitTLS || c.Encryption == smtp.EncMethods.Auto && c.Port == smtp.ImplicitTLSPort
	if encrypted {
		conn = tls.Client(conn, secure)
	}
	client, err := netsmtp.NewClient(conn, c.Host)
	if err != nil {
		return nil, err
	}
	name := c.ClientHost
	if hostname, err := os.Hostname(); name == "auto" && err == nil {
		name = hostname
	}
	if err := client.Hello(name); err != nil {
		return nil, err
	}
	if offered, _ := client.Extension("STARTTLS"); offered && !encrypted && c.UseStartTLS {
		if err := client.StartTLS(secure); err != nil {
			return nil, err
		}
		encrypted = true
	}
	local := c.Host == "localhost" || c.Host == "127.0.0.1" || c.Host == "::1"
	if !encrypted && (c.RequireStartTLS || c.Encryption == smtp.EncMethods.ExplicitTLS || c.Auth != smtp.AuthTypes.None && !local) {
		return nil, refusal("The connection to the mail server is not encrypted, so nothing was sent.").Fix("Use the server's port for TLS, usually 465 or 587.")
	}
	_, methods := client.Extension("AUTH")
	offers := func(method string) bool { return slices.Contains(strings.Fields(strings.ToUpper(methods)), method) }
	switch {
	case c.Auth == smtp.AuthTypes.None:
	case c.Auth == smtp.AuthTypes.CRAMMD5:
		err = client.Auth(netsmtp.CRAMMD5Auth(c.Username, c.Password))
	case c.Auth == smtp.AuthTypes.OAuth2:
		err = client.Auth(smtp.OAuth2Auth(c.Username, c.Password))
	case offers("LOGIN") && !offers("PLAIN"):
		err = client.Auth(&login{c.Username, c.Password})
	default:
		err = client.Auth(netsmtp.PlainAuth("", c.Username, c.Password, c.Host))
	}
	return client, err
}

// login is the answers still to give in AUTH LOGIN, which Exchange has in place of PLAIN.
type login []string

func (*login) Start(*netsmtp.ServerInfo) (string, []byte, error) { return "LOGIN", nil, nil }

func (l *login) Next(_ []byte, more bool) ([]byte, error) {
	if !more || len(*l) == 0 {
		return nil, nil
	}
	answer := (*l)[0]
	*l = (*l)[1:]
	return []byte(answer), nil
}

func letter(from *mail.Address, to []string, event, subject, text string) []byte {
	var b bytes.Buffer
	// The id is the same on every try, so that a mailbox can drop a repeat.
	id := sha256.Sum256([]byte(event + text))
	for _, header := range []string{
		"From: " + from.String(),
		"To: " + strings.Join(to, ",\r\n "),
		"Subject: " + headerText(subject),
		"Date: " + time.Now().Format(time.RFC1123Z),
		fmt.Sprintf("Message-ID: <%x%s>", id[:16], from.Address[strings.LastIndex(from.Address, "@"):]),
		"Auto-Submitted: auto-generated",
		"MIME-Version: 1.0",
		"Content-Type: text/plain; charset=utf-8",
		"Content-Transfer-Encoding: quoted-printable",
		"",
	} {
		b.WriteString(header + "\r\n")
	}
	body := quotedprintable.NewWriter(&b)
	fmt.Fprint(body, text)
	_ = body.Close() // A Buffer does not fail.
	return b.Bytes()
}

func (d *delivery) mailFailure(ctx context.Context, err error) error {
	if f, ok := errors.AsType[*sdk.Failure](err); ok {
		return f
	}
	reply, ok := errors.AsType[*textproto.Error](err)
	if !ok {
		return d.unreachable(ctx, err)
	}
	f := sdk.Failf("The mail server answered %d: %s.", reply.Code, d.secrets.quote(reply.Msg))
	if f.Permanent = reply.Code >= 500; f.Permanent {
		return f.Fix("Check the user, the password and the addresses in the URL. Many providers need an app password.")
	}
	return f
}
