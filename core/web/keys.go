package web

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"example.com/orchestrator/core/disk"
)

const (
	// TokenFile is in the state folder. Deleting it revokes the token and every session.
	TokenFile   = "web-token"
	minToken    = 20
	codeLife    = 5 * time.Minute
	sessionLife = 30 * 24 * time.Hour
)

// Token returns the token of a state folder, and makes one if there is none.
func Token(stateDir string) (string, error) {
	if token := readToken(stateDir); token != "" {
		return token, nil
	}
	if err := disk.Private(stateDir); err != nil {
		return "", err
	}
	path := filepath.Join(stateDir, TokenFile)
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", fmt.Errorf("making the API's token: %w", err)
	}
	defer lock.Close() //nolint:errcheck // Exiting releases it too.
	if token := readToken(stateDir); token != "" {
		return token, nil
	}
	token := rand.Text()
	if err := disk.WriteFile(path, []byte(token+"\n")); err != nil {
		return "", fmt.Errorf("making the API's token: %w", err)
	}
	return token, nil
}

// readToken returns "" for a file that is missing, or too short to be safe.
func readToken(stateDir string) string {
	content, _ := os.ReadFile(filepath.Join(stateDir, TokenFile))
	if token := strings.TrimSpace(string(content)); len(token) >= minToken {
		return token
	}
	return ""
}

// Secrets are compared and looked up by digest, so timing tells nothing of them.
type digest = [sha256.Size]byte

func digestOf(secret string) digest { return sha256.Sum256([]byte(secret)) }

// keys holds the codes and sessions. They live in memory only: whoever takes
// the port after this process can ask a browser for its session, which must by
// then be worthless.
type keys struct {
	stateDir string
	now      func() time.Time

	mu              sync.Mutex
	codes, sessions map[digest]grant
}

type grant struct {
	until time.Time
	// token is the one that was in force when a session began.
	token digest
	// own restricts a code to this user's processes.
	own bool
}

func (k *keys) issue(among *map[digest]grant, g grant) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if *among == nil {
		*among = map[digest]grant{}
	}
	maps.DeleteFunc(*among, func(_ digest, old grant) bool { return k.now().After(old.until) })
	secret := rand.Text()
	(*among)[digestOf(secret)] = g
	return secret
}

func (k *keys) invite(own bool) string {
	return k.issue(&k.codes, grant{until: k.now().Add(codeLife), own: own})
}

// redeem uses up a code. A stranger's try leaves it for its owner.
func (k *keys) redeem(code string, ownUser func() bool) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	g := k.codes[digestOf(code)]
	if k.now().After(g.until) || g.own && !ownUser() {
		return false
	}
	delete(k.codes, digestOf(code))
	return true
}

func (k *keys) begin() (string, error) {
	token, err := Token(k.stateDir)
	if err != nil {
		return "", err
	}
	return k.issue(&k.sessions, grant{until: k.now().Add(sessionLife), token: digestOf(token)}), nil
}

func (k *keys) end(session string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.sessions, digestOf(session))
}

func (k *keys) isToken(secret string) bool {
	return secret != "" && digestOf(secret) == digestOf(readToken(k.stateDir))
}

func (k *keys) isSession(secret string) bool {
	k.mu.Lock()
	g := k.sessions[digestOf(secret)]
	k.mu.Unlock()
	return k.now().Before(g.until) && g.token == digestOf(readToken(k.stateDir))
}
