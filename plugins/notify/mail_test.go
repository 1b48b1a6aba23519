package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"net/textproto"
	"strings"
	"testing"

	"example.com/orchestrator/plugins/sdk/sdktest"
)

// mailServer serves one SMTP session.
type mailServer struct {
	offers   string
	implicit bool
	// replies overrides the reply to a whole command, or to its first word.
	replies map[string]string
	// silent is called in place of the greeting.
	silent func()

	commands []string
	data     string
	done     chan struct{}
}

func (s *mailServer) start(t *testing.T) (url string) {
	t.Helper()
	certificate := httptest.NewTLSServer(nil)
	certificate.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	s.done = make(chan struct{})
	go func() {
		defer close(s.done)
		if conn, err := listener.Accept(); err == nil {
			defer func() { _ = conn.Close() }()
			s.serve(conn, &tls.Config{Certificates: certificate.TLS.Certificates})
		}
	}()
	return "smtp://me:s3cr3t@" + listener.Addr().String() + "/?from=cron@x.test&fromname=Nächtlich&to=a+tag@x.test,b@x.test"
}

func (s *mailServer) serve(conn net.Conn, secure *tls.Config) {
	if s.silent != nil {
		s.silent()
		_, _ = io.Copy(io.Discard, conn)
		return
	}
	if s.implicit {
		conn = tls.Server(conn, secure)
	}
	c := textproto.NewConn(conn)
	say := func(reply string) { _ = c.PrintfLine("%s", reply) }
	hear := func() string {
		command, _ := c.ReadLine()
		s.commands = append(s.commands, command)
		return command
	}
	say("220 ready")
	for command := hear(); command != ""; command = hear() {
		verb, _, _ := strings.Cut(command, " ")
		switch reply := cmp.Or(s.replies[command], s.replies[verb]); {
		case reply != "":
			say(reply)
		case verb == "EHLO":
			say("250-hello\r\n" + cmp.Or(s.offers, "250 AUTH PLAIN"))
		case verb == "STARTTLS":
			say("220 go on")
			c = textproto.NewConn(tls.Server(conn, secure))
		case command == "AUTH LOGIN":
			for range 2 {
				say("334 Pw==")
				hear()
			}
			say("235 welcome")
		case verb == "AUTH":
			say("235 welcome")
		case verb == "DATA":
			say("354 go on")
			data, _ := c.ReadDotBytes()
			s.data = string(data)
			say("250 taken")
		case verb == "QUIT":
			return
		default:
			say("250 fine")
		}
	}
}

// heard waits for the session to end.
func (s *mailServer) heard() string {
	<-s.done
	return strings.Join(s.commands, "\n")
}

func TestMailIsPlainTextWithOnlyOurHeaders(t *testing.T) {
	s := &mailServer{}
	answer := "<b>é</b>\n.\nRCPT TO:<c@x.test>\n" + strings.Repeat("long", 900)
	e := event(answer)
	e.Title = "über\r\nBcc: c@x.test"
	mustDeliver(t, s.start(t)+"&usehtml=yes&subject=[cron]", e)
	heard := s.heard()
	contains(t, heard, "AUTH PLAIN "+base64.StdEncoding.EncodeToString([]byte("\x00me\x00s3cr3t")), "<a+tag@x.test>", "<b@x.test>")

	m, err := mail.ReadMessage(strings.NewReader(s.data))
	if err != nil {
		t.Fatal(err)
	}
	subject, _ := new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
	from, _ := m.Header.AddressList("From")
	if subject != "[cron] über Bcc: c@x.test" || m.Header.Get("Bcc") != "" || strings.Contains(heard, "c@x.test") || from[0].Name != "Nächtlich" ||
		m.Header.Get("Content-Type") != "text/plain; charset=utf-8" || !strings.HasSuffix(m.Header.Get("Message-Id"), "@x.test>") {
		t.Errorf("got %q, %v after %q", subject, m.Header, heard)
	}
	body, _ := io.ReadAll(quotedprintable.NewReader(m.Body))
	contains(t, string(body), answer, "$0.31", "orchestrator show 7k2f")
	for l := range strings.Lines(s.data) {
		if len(l) > 998 {
			t.Errorf("a line has %d bytes", len(l))
		}
	}
}

func TestMailEncryptionAndLogin(t *testing.T) {
	s := &mailServer{offers: "250-STARTTLS\r\n250 AUTH LOGIN"}
	mustDeliver(t, s.start(t)+"&skiptlsverify=yes", event(""))
	contains(t, s.heard(), "STARTTLS\nEHLO localhost\nAUTH LOGIN\nbWU=\nczNjcjN0\nMAIL")

	s = &mailServer{implicit: true}
	mustDeliver(t, s.start(t)+"&skiptlsverify=yes&encryption=ImplicitTLS", event(""))
	contains(t, s.heard(), "DATA")

	for query, c := range map[string]struct{ offers, want string }{
		"":                        {"250-STARTTLS\r\n250 AUTH PLAIN", "certificate"},
		"&encryption=ExplicitTLS": {"", "not encrypted"},
	} {
		s = &mailServer{offers: c.offers}
		contains(t, failure(t, deliver(t, s.start(t)+query, event(""))).Message, c.want)
		if strings.Contains(s.heard(), "AUTH") {
			t.Errorf("%q: the password was sent", query)
		}
	}
}

func TestMailRefusals(t *testing.T) {
	for _, c := range []struct {
		command, reply       string
		permanent, delivered bool
	}{
		{"AUTH", "535 s3cr3t is wrong", true, false},
		{"RCPT", "451 greylisted", false, false},
		{"DATA", "554 spam", true, false},
		{"RCPT TO:<a+tag@x.test>", "550 no such user", true, true},
	} {
		s := &mailServer{replies: map[string]string{c.command: c.reply}}
		f := failure(t, deliver(t, s.start(t), event("")))
		if s.heard(); f.Permanent != c.permanent || (s.data != "") != c.delivered || !strings.Contains(f.Message, c.reply[:3]) {
			t.Errorf("%s: got %+v, and %d bytes of mail", c.reply, *f, len(s.data))
		}
	}
}

func TestMailStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := &mailServer{silent: cancel}
	h := sdktest.New(t, Plugin())
	h.Context = ctx
	if f := failure(t, h.Notify("send", sdktest.Options{"url": s.start(t)}, event(""))); f.Permanent || s.heard() != "" {
		t.Errorf("got %+v", *f)
	}
}
