package fleettest

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// Proxy stands between one node and the server, on loopback.
type Proxy struct {
	// URL is the server's, by way of the proxy.
	URL string

	mu      sync.Mutex
	mended  *sync.Cond
	cut     bool
	swallow []byte
	// forgotten counts the calls of Forget.
	forgotten int
}

// Proxy returns a way to the server that can be cut.
func (s *Server) Proxy(t testing.TB) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{URL: s.url(listener.Addr().String())}
	p.mended = sync.NewCond(&p.mu)
	t.Cleanup(func() {
		_ = listener.Close()
		p.Mend()
	})
	go func() {
		for node, err := listener.Accept(); err == nil; node, err = listener.Accept() {
			go p.serve(node, s.address)
		}
	}()
	return p
}

// Cut lets nothing through and closes nothing, as a broken network does.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = true
}

// Mend ends a cut. What was sent meanwhile then arrives.
func (p *Proxy) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = false
	p.mended.Broadcast()
}

// Forget silences the open connections for good and lets new ones through, as
// a firewall does that has lost its tables.
func (p *Proxy) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forgotten++
}

// LoseAnswer lets the next transaction that sends these bytes commit, and
// breaks its connection before the node hears so.
func (p *Proxy) LoseAnswer(after string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.swallow = []byte(after)
}

// Lost reports whether LoseAnswer has happened.
func (p *Proxy) Lost() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.swallow == nil
}

func (p *Proxy) serve(node net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = node.Close()
		return
	}
	doomed := false
	go p.copy(server, node, func(sent []byte) bool {
		doomed = doomed || p.swallow != nil && bytes.Contains(sent, p.swallow)
		return true
	})
	p.copy(node, server, func(answer []byte) bool {
		lose := doomed && bytes.Contains(answer, []byte("COMMIT"))
		if lose {
			p.swallow = nil
		}
		return !lose
	})
}

// copy calls pass with p.mu held.
func (p *Proxy) copy(to, from net.Conn, pass func([]byte) bool) {
	defer func() { _, _ = to.Close(), from.Close() }()
	p.mu.Lock()
	born := p.forgotten
	p.mu.Unlock()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		p.mu.Lock()
		for p.cut {
			p.mended.Wait()
		}
		passes := pass(buffer[:n])
		if born != p.forgotten {
			n = 0
		}
		p.mu.Unlock()
		if err != nil || !passes {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
