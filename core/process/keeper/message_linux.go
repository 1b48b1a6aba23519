package keeper

import "strconv"

// Kind says what a Message asks for or reports.
type Kind byte

// From the host. A keeper with no tree ignores all but Start.
const (
	Start     Kind = iota // Strings is a Request; Value is as for Lease
	Lease                 // Value is when to kill the tree, by Now; zero is never
	Interrupt             // SIGINT for the leader's process group
	Kill                  // kill the tree
	Prune                 // kill all but the leader; echoed when done
)

// From the keeper.
const (
	Ready   Kind = iota + Prune + 1
	Started      // Value is the leader's pid
	Failed       // Value is the errno
	Ended        // Value is the leader's wait status and the flags below
)

// Flags of an Ended message.
const (
	Lapsed    int64 = 1 << (32 + iota) // the lease ran out
	Survivors                          // something could not be killed; the keeper exits
)

// Message is what a host and its keeper exchange over their socket.
type Message struct {
	Kind    Kind
	Value   int64
	Strings []string // with no NUL
}

const headerSize = 4 + 1 + 8

// Append adds the encoded message to b.
func (m Message) Append(b []byte) []byte {
	size := headerSize
	for _, s := range m.Strings {
		size += len(s) + 1
	}
	b = appendNumber(b, int64(size), 4)
	b = appendNumber(append(b, byte(m.Kind)), m.Value, 8)
	for _, s := range m.Strings {
		b = append(append(b, s...), 0)
	}
	return b
}

// Decode returns the first message in b and its size, or 0 if it is not whole yet.
func Decode(b []byte) (Message, int) {
	if len(b) < headerSize || len(b) < int(number(b[:4])) {
		return Message{}, 0
	}
	size := int(number(b[:4]))
	m := Message{Kind: Kind(b[4]), Value: number(b[5:headerSize])}
	body, from := string(b[headerSize:size]), 0
	for i := range len(body) {
		if body[i] == 0 {
			m.Strings, from = append(m.Strings, body[from:i]), i+1
		}
	}
	return m, size
}

func appendNumber(b []byte, n int64, size int) []byte {
	for i := range size {
		b = append(b, byte(n>>(8*i)))
	}
	return b
}

func number(b []byte) (n int64) {
	for i, c := range b {
		n |= int64(c) << (8 * i)
	}
	return n
}

// Request describes the leader of a new tree.
type Request struct {
	Dir, Path string
	Args      []string
	// Line, if set, goes to /bin/sh when Path cannot be executed.
	Line string
	// The environment is the first KeepEnv entries of the previous one, then Env.
	KeepEnv int
	Env     []string
	// Streams has bit n set if descriptor n is sent along. The rest are the null device.
	Streams int
	// Announce asks for a Started message.
	Announce bool
	// Mark is the tree's value of MarkLimit.
	Mark uint64
}

// Strings flattens the request for a Start message.
func (r *Request) Strings() []string {
	s := make([]string, 0, 8+len(r.Args)+len(r.Env))
	s = append(s, r.Dir, r.Path, r.Line, strconv.FormatBool(r.Announce),
		strconv.Itoa(r.KeepEnv), strconv.Itoa(r.Streams), strconv.Itoa(len(r.Args)), strconv.FormatUint(r.Mark, 10))
	return append(append(s, r.Args...), r.Env...)
}

func parseRequest(s []string) Request {
	env := 8 + atoi(s[6])
	mark, _ := strconv.ParseUint(s[7], 10, 64)
	return Request{
		Dir: s[0], Path: s[1], Line: s[2], Announce: s[3] == "true",
		KeepEnv: atoi(s[4]), Streams: atoi(s[5]), Mark: mark, Args: s[8:env], Env: s[env:],
	}
}

func atoi(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}
