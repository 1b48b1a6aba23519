// Package fleet lets machines share one history in PostgreSQL. The rules and
// the queries are those of a machine on its own: this package gives the store
// its dialect, and has River carry the calls between nodes. See docs/fleet.md.
package fleet

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/store"
)

// defaultSchema keeps our tables apart from whatever else the database holds.
const defaultSchema = "orchestrator"

// timeout bounds the wait for any one answer. It is well within a lease, so a
// node has time to try another connection.
const timeout = 8 * time.Second

// pingTimeout bounds the test of an idle connection, so that one that a firewall
// has forgotten leaves time to make another.
const pingTimeout = time.Second

// begin takes the write lock, whose key is its parameter.
//
// Each later statement must see all that was committed before the lock was
// granted. Without lock_timeout, nodes that were cut off while they waited would
// each hold it in turn, for longer than a lease in all. A commit that a crash
// can undo would start its slot twice.
const begin = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '7s';
	SELECT pg_advisory_xact_lock(%d),
		CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`

// settings are those of every connection, unless the URL gives its own.
func settings() map[string]string {
	return map[string]string{
		"application_name": "orchestrator",
		"search_path":      defaultSchema,
		// A node that freezes or is cut off in a transaction holds up every other
		// writer until the server ends its session.
		"idle_in_transaction_session_timeout": "4s",
		"tcp_user_timeout":                    "8s",
		"tcp_keepalives_idle":                 "60",
		// Every query has an index, and a plan made while a table was small is kept
		// as it grows. Plain index scans also clear the entries of ended runs.
		"enable_seqscan": "off", "enable_bitmapscan": "off", "jit": "off",
	}
}

// database is an open fleet.
type database struct {
	store  *store.Store
	db     *sql.DB
	schema string
	caller
}

// Open connects to a PostgreSQL URL and brings its tables up to date. It is
// what core.Options.Fleet is set to.
func Open(ctx context.Context, url string, log *logrus.Logger) (core.Fleet, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	conn := config.ConnConfig
	d := &database{db: stdlib.OpenDB(*conn, stdlib.OptionShouldPing(dead)), schema: conn.RuntimeParams["search_path"]}
	// Enough for the writer, the readers and the logs of many runs, and few enough for many nodes.
	d.db.SetMaxOpenConns(5)
	d.db.SetMaxIdleConns(5)
	d.db.SetConnMaxIdleTime(time.Minute)
	if d.store, err = store.New(ctx, d.db, d.dialect()); err != nil {
		return nil, fmt.Errorf("cannot use the fleet's database %s at %s:%d: %w", conn.Database, conn.Host, conn.Port, cause(err))
	}
	if err := d.open(ctx, config, d.schema, log); err != nil {
		return nil, errors.Join(err, d.store.Close())
	}
	return d, nil
}

// dead gives database/sql what pgxpool has in PingTimeout. The ping that it
// asks for then fails at once, and the connection is replaced.
func dead(ctx context.Context, p stdlib.ShouldPingParams) bool {
	if p.IdleDuration <= time.Second {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return p.Conn.Ping(ctx) != nil
}

// cause is why a connection failed, without pgx's line for each of its tries.
func cause(err error) error {
	failure, ok := errors.AsType[*pgconn.ConnectError](err)
	if !ok {
		return err
	}
	tries := strings.Split(failure.Unwrap().Error(), "\n")
	return fmt.Errorf("%s; check that PostgreSQL is up, and database in [fleet]", strings.TrimSpace(tries[len(tries)-1]))
}

func parse(url string) (*pgxpool.Config, error) {
	const example = "postgres://USER:PASSWORD@HOST:5432/DATABASE"
	url = strings.TrimSpace(url)
	config, err := pgxpool.ParseConfig(url)
	// pgx's error is left out, since a mistyped URL can defeat its hiding of the password.
	if err != nil || url == "" {
		return nil, report.Refusal(core.ErrInvalid, "fleet.database is not a usable PostgreSQL URL; write it as %s, "+
			"with any @ / : # or %% in the password percent-encoded, and check that the certificates it names exist", example)
	}
	conn := config.ConnConfig
	for name, value := range settings() {
		if conn.RuntimeParams[name] == "" {
			conn.RuntimeParams[name] = value
		}
	}
	if schema := conn.RuntimeParams["search_path"]; len(schema) > 40 || schema[0] <= '9' || strings.Trim(schema, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return nil, report.Refusal(core.ErrInvalid, "search_path in fleet.database must be one schema's name, of up to 40 lower-case letters, digits and _")
	}
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = timeout / 2
	}
	config.MaxConns, config.MaxConnIdleTime, config.PingTimeout = 2, time.Minute, pingTimeout
	return config, nil
}

// lockKey names an advisory lock, which is the whole database's, for one fleet.
func (d *database) lockKey(purpose string) int64 {
	hash := fnv.New64a()
	fmt.Fprint(hash, "orchestrator ", d.schema, " ", purpose)
	return int64(hash.Sum64() >> 1)
}

func (d *database) dialect() store.Dialect {
	const milliseconds = "SELECT floor(extract(epoch FROM %s) * 1000)::bigint"
	return store.Dialect{
		Name: "postgres",
		Types: []string{
			"{serial}", fmt.Sprintf("BIGINT GENERATED BY DEFAULT AS IDENTITY (START WITH %d) PRIMARY KEY", store.FirstSeq),
			"{blob}", "BYTEA", "{clustered}", "", "{random}", "gen_random_uuid()::text",
		},
		Begin:   fmt.Sprintf(begin, d.lockKey("write")),
		Clock:   fmt.Sprintf(milliseconds, "clock_timestamp()"),
		Started: fmt.Sprintf(milliseconds, "pg_postmaster_start_time()"),
		Tables:  "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?",
		Rebind:  rebind(), StrictText: true, Timeout: timeout, Exclude: d.exclude,
	}
}

// exclude keeps other nodes from migrating, and makes the schema.
func (d *database) exclude(ctx context.Context) (release func(), err error) {
	tx, err := d.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	release = func() { _ = tx.Rollback() } // It holds only the lock.
	_, err = tx.ExecContext(ctx, fmt.Sprintf("SET LOCAL idle_in_transaction_session_timeout = '5min'; SELECT pg_advisory_xact_lock(%d)", d.lockKey("migrate")))
	// A user who was given a schema may have no right to create one, even if it exists.
	exists := false
	if err == nil {
		err = d.db.QueryRowContext(ctx, "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", d.schema).Scan(&exists)
	}
	if err == nil && !exists {
		_, err = d.db.ExecContext(ctx, "CREATE SCHEMA "+pgx.Identifier{d.schema}.Sanitize())
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// rebind numbers a query's parameters. No query has a ? of another kind.
func rebind() func(string) string {
	var known sync.Map
	return func(query string) string {
		if bound, ok := known.Load(query); ok {
			return bound.(string)
		}
		var bound strings.Builder
		for i, part := range strings.Split(query, "?") {
			if i > 0 {
				bound.WriteString("$" + strconv.Itoa(i))
			}
			bound.WriteString(part)
		}
		known.Store(query, bound.String())
		return bound.String()
	}
}

func (d *database) Store() *store.Store { return d.store }

func (d *database) Close() error {
	d.close()
	return d.store.Close()
}
