package outbox

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/environ"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/secret"
	"example.com/orchestrator/core/sidecar"
	"example.com/orchestrator/core/store"
	_ "example.com/orchestrator/plugins/notify"
)

// bench is an outbox with a real database, sidecar and receiver, and a fake clock.
type bench struct {
	*Outbox
	t     *testing.T
	dir   string
	file  *config.File
	clock atomic.Int64

	mu         sync.Mutex
	status     int
	retryAfter string
	offered    []string
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	b := &bench{t: t, dir: t.TempDir(), status: http.StatusOK}
	b.clock.Store(time.Date(2027, 1, 4, 2, 0, 0, 0, time.UTC).UnixMilli())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e := job.Event{ID: "ping"}
		_ = json.NewDecoder(r.Body).Decode(&e)
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.offered = append(b.offered, e.ID); b.retryAfter != "" {
			w.Header().Set("Retry-After", b.retryAfter)
		}
		w.WriteHeader(b.status)
	}))
	t.Cleanup(server.Close)
	var err error
	source := fmt.Sprintf("[jobs.j]\ncommand = \"x\"\nping = %q\n[notify.hook]\nurl = %[1]q\n", server.URL)
	if b.file, err = config.Parse(filepath.Join(b.dir, "schedules.toml"), source, config.Options{}); err != nil {
		t.Fatal(err)
	}
	b.start("first")
	return b
}

// start is a new process, for which every other is dead.
func (b *bench) start(owner string) {
	if b.Outbox != nil {
		_ = b.Store.Close()
	}
	db, err := store.OpenSQLite(b.t.Context(), filepath.Join(b.dir, "history.db"))
	if err != nil {
		b.t.Fatal(err)
	}
	db.Now = func() time.Time { return time.UnixMilli(b.clock.Load()) }
	log, pool := logrus.New(), process.NewPool()
	log.SetOutput(io.Discard)
	host := sidecar.NewHost(pool, log)
	b.t.Cleanup(func() {
		host.Close()
		pool.Close()
		_ = db.Close()
	})
	b.Outbox = &Outbox{
		Sender: Sender{Plugins: host, Environ: environ.New(os.Environ(), secret.Open(b.dir), pool)}, Store: db, Log: log,
		Owner: owner, Alive: func(_ *store.Tx, other string) bool { return other == owner },
	}
}

func (b *bench) answer(status int, retryAfter string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.status, b.retryAfter = status, retryAfter
}

func (b *bench) in(do func(tx *store.Tx)) {
	if err := b.Store.Write(func(tx *store.Tx) error { do(tx); return nil }); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) enqueue(notifier string, ids ...string) {
	b.in(func(tx *store.Tx) {
		for _, id := range ids {
			tx.Enqueue(notifier, &job.Event{ID: id, Kind: job.EventFailure, At: tx.Now, Title: id})
		}
	})
}

// after lets time pass, delivers, and returns what the receiver was offered.
func (b *bench) after(d time.Duration) string {
	b.clock.Add(d.Milliseconds())
	b.Deliver(b.t.Context(), b.file)
	b.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	offered := strings.Join(b.offered, " ")
	b.offered = nil
	return offered
}

func (b *bench) expect(d time.Duration, want string) {
	b.t.Helper()
	if got := b.after(d); got != want {
		b.t.Fatalf("after %s it offered %q, want %q", d, got, want)
	}
}

func (b *bench) left(waiting, givenUp int) {
	b.t.Helper()
	var got store.Backlog
	b.in(func(tx *store.Tx) { got = append(tx.Backlogs(), store.Backlog{})[0] })
	if got.Waiting != waiting || got.GivenUp != givenUp || givenUp > 0 && got.Error == "" {
		b.t.Fatalf("the backlog is %+v, want %d waiting and %d given up", got, waiting, givenUp)
	}
}

func TestBackoffDoublesToAnHourAndKeepsTheOrder(t *testing.T) {
	b := newBench(t)
	b.answer(http.StatusBadGateway, "")
	b.enqueue("hook", "a", "b")
	b.expect(0, "a")
	for _, seconds := range []time.Duration{5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 3600, 3600} {
		b.expect(seconds*time.Second-time.Millisecond, "")
		b.expect(time.Millisecond, "a")
	}
	b.answer(http.StatusOK, "")
	b.expect(time.Hour, "a b")
	b.left(0, 0)
}

func TestRetryAfterHoldsAcrossARestart(t *testing.T) {
	b := newBench(t)
	b.answer(http.StatusTooManyRequests, "7200")
	b.enqueue("hook", "a")
	b.expect(0, "a")
	b.answer(http.StatusOK, "")
	b.start("second")
	b.expect(2*time.Hour-time.Second, "")
	b.expect(time.Second, "a")
	b.expect(time.Hour, "")
}

func TestARefusalIsGivenUpAndBlocksNothing(t *testing.T) {
	b := newBench(t)
	b.answer(http.StatusNotFound, "")
	b.enqueue("hook", "a", "b")
	b.expect(0, "a b")
	b.expect(time.Hour, "")
	b.left(0, 2)
	b.answer(http.StatusOK, "")
	b.enqueue("hook", "c")
	b.expect(0, "c")
	b.left(0, 0)
}

func TestADeadEndpointIsGivenUpAfterThreeDays(t *testing.T) {
	b := newBench(t)
	b.answer(http.StatusBadGateway, "")
	b.enqueue("hook", "a", "b")
	for range 11 {
		b.expect(6*time.Hour, "a")
	}
	b.expect(6*time.Hour, "a b")
	b.left(0, 2)
}

func TestAnEventSurvivesAWeekOffAndANetworkThatIsLate(t *testing.T) {
	b := newBench(t)
	b.enqueue("hook", "a")
	b.answer(http.StatusBadGateway, "")
	b.expect(7*24*time.Hour, "a")
	b.answer(http.StatusOK, "")
	b.expect(5*time.Second, "a")
	b.left(0, 0)
}

func TestALatePingIsNotSent(t *testing.T) {
	b := newBench(t)
	b.enqueue("ping:j", "early")
	b.expect(59*time.Minute, "ping")
	b.enqueue("ping:j", "late")
	b.expect(61*time.Minute, "")
	b.left(0, 1)
}

func TestAnEventInADeadSendersHandsIsTakenOver(t *testing.T) {
	b := newBench(t)
	b.enqueue("hook", "a")
	if d, err := b.take("hook"); d == nil || err != nil {
		t.Fatal(d, err)
	}
	b.expect(time.Second, "")
	b.start("second")
	b.expect(0, "a")
}

func TestTheQueueOfARemovedNotifierIsDroppedUnlessShared(t *testing.T) {
	b := newBench(t)
	b.enqueue("gone", "a")
	b.Shared = true
	b.expect(0, "")
	b.left(1, 0)
	b.Shared = false
	b.expect(0, "")
	b.left(0, 0)
}
