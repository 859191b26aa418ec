package postgres

import (
	"context"
	"encoding/hex"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Watch implements [store.Watcher]. It listens on a connection that does not
// count towards the pool's size, and returns if that is lost. Through a pooler
// such as PgBouncer, it hears only of commits made through s.
func (s *Store) Watch(ctx context.Context, changed func(tenant string)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel(nil)
	wg.Go(func() {
		if err := s.listen(ctx); err != nil {
			cancel(wrap("watch", err))
		}
	})
	return s.hints.Watch(ctx, changed)
}

// listen passes notifications to the hub. It returns nil if it finds a pooler,
// where LISTEN would stay behind on a connection that others go on to use.
func (s *Store) listen(ctx context.Context) error {
	conn, err := s.subscribe(ctx)
	if conn == nil {
		return err
	}
	defer conn.Close(ctx)
	for {
		if err := s.relay(ctx, conn); err != nil {
			return err
		}
	}
}

func (s *Store) subscribe(ctx context.Context) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	var direct bool
	c, err := s.open(ctx, func(c *session) error {
		// A pooler gives its clients a made-up process ID.
		n, err := c.exec(`SELECT WHERE pg_backend_pid() = $1`, c.conn.Conn().PgConn().PID())
		direct = n > 0
		return err
	})
	if err != nil {
		return nil, err
	}
	if !direct {
		c.release()
		return nil, nil
	}
	conn := c.conn.Hijack()
	if _, err := conn.Exec(ctx, `LISTEN `+s.channel); err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// relay passes on one notification or, if none comes, checks the connection.
func (s *Store) relay(ctx context.Context, conn *pgx.Conn) error {
	waiting, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	n, err := conn.WaitForNotification(waiting)
	if pgconn.Timeout(err) && ctx.Err() == nil {
		pinging, cancel := context.WithTimeout(ctx, waitLimit)
		defer cancel()
		return conn.Ping(pinging)
	}
	if n != nil && n.Channel == s.channel { // the host's OnNotification, if it has one, takes them all
		if tenant, err := hex.DecodeString(n.Payload); err == nil {
			s.hints.Send(string(tenant))
		}
	}
	return err
}
