package rig

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"time"
)

// Act returns a command, as a TOML array, that works on every system: the test
// binary again, doing these things in order.
//
//	print TEXT, warn TEXT   write a line to stdout, or to stderr
//	cat                     copy stdin to stdout
//	flood N                 write N MiB of lines
//	env NAME                print a variable
//	write FILE TEXT         replace a file; $NAME is expanded in both, and TEXT "-" is stdin
//	append FILE TEXT        add a line to a file, likewise
//	show FILE               print a file
//	need FILE               exit 1 unless the file exists
//	await FILE              wait until the file exists
//	hold FILE               show that the process lives: see Rig.Held
//	spawn FILE              start a child that has no environment, keeps stdout, ignores interrupts and holds FILE
//	deaf                    ignore interrupts
//	hang                    never end
//	exit CODE
func Act(deeds ...string) string {
	self, _ := os.Executable()
	words := []string{Quote(self), Quote(actFlag)}
	for _, deed := range deeds {
		words = append(words, Quote(deed))
	}
	return "[" + strings.Join(words, ", ") + "]"
}

const actFlag = "-rig.act"

func init() {
	if len(os.Args) < 2 || os.Args[1] != actFlag {
		return
	}
	for _, deed := range os.Args[2:] {
		verb, rest, _ := strings.Cut(deed, " ")
		if err := act(verb, rest); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	os.Exit(0)
}

func act(verb, rest string) (err error) {
	file, content, _ := strings.Cut(rest, " ")
	file = os.ExpandEnv(file)
	number, _ := strconv.Atoi(rest)
	switch verb {
	case "print":
		fmt.Println(rest)
	case "warn":
		fmt.Fprintln(os.Stderr, rest)
	case "cat":
		_, err = io.Copy(os.Stdout, os.Stdin)
	case "flood":
		for mebibyte := bytes.Repeat([]byte(strings.Repeat("x", 63)+"\n"), 1<<14); number > 0 && err == nil; number-- {
			_, err = os.Stdout.Write(mebibyte)
		}
	case "env":
		fmt.Println(os.Getenv(rest))
	case "write", "append":
		return write(verb, file, content)
	case "show":
		data, err := os.ReadFile(file)
		fmt.Print(string(data))
		return err
	case "need":
		_, err = os.Stat(file)
	case "await":
		for _, err := os.Stat(file); err != nil; _, err = os.Stat(file) {
			time.Sleep(10 * time.Millisecond)
		}
	case "hold":
		return hold(file)
	case "spawn":
		self, _ := os.Executable()
		child := exec.Command(self, actFlag, "deaf", "hold "+file, "hang")
		child.Env, child.Stdout, child.SysProcAttr = []string{}, os.Stdout, detached()
		if err = child.Start(); err == nil {
			err = act("await", file)
		}
	case "deaf":
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	case "hang":
		time.Sleep(10 * time.Minute)
	case "exit":
		os.Exit(number)
	default:
		err = fmt.Errorf("no such deed: %s", verb)
	}
	return err
}

func write(verb, file, content string) error {
	data := []byte(os.ExpandEnv(content))
	if content == "-" {
		data, _ = io.ReadAll(os.Stdin)
	}
	if verb == "write" {
		return os.WriteFile(file, data, 0o600)
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.Write(append(data, '\n'))
	return err
}

// hold listens on loopback for as long as the process lives, which unlike a
// pid means the same on every system. The answer tells it from a later listener.
func hold(file string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	token := fmt.Sprint(listener.Addr(), " ", time.Now().UnixNano())
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprint(conn, token)
			conn.Close()
		}
	}()
	if err := os.WriteFile(file+".tmp", []byte(token), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".tmp", file)
}

// Held reports whether the process that did "hold FILE" is still alive. It
// first waits for the file, which is under Dir.
func (r *Rig) Held(file string) bool {
	r.T.Helper()
	token := r.AwaitFile(file)
	address, _, _ := strings.Cut(token, " ")
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	answer, _ := io.ReadAll(io.LimitReader(conn, int64(len(token))))
	return string(answer) == token
}
