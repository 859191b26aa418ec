package sqlite

import (
	"context"
	"time"

	"github.com/mcpgov/mcpgov/store/internal/turn"
)

const (
	// pollInterval is the longest pause between two tries for another process's lock.
	pollInterval = 4 * time.Millisecond
	// maxStreak is how long a process may keep the write lock nearly without a
	// break, before it leaves it free for as long as the others need to notice.
	maxStreak = 100 * time.Millisecond
)

// A writer queues this process's writes in order. SQLite's own lock, which
// settles it between processes, can only be polled.
type writer struct {
	queue turn.Queue
	// Only whoever has the turn uses these.
	began, ended time.Time     // the last turn
	streak       time.Duration // of the turns since the last break
}

func (w *writer) take(ctx context.Context) error {
	if err := w.queue.Take(ctx); err != nil {
		return err
	}
	last := w.ended.Sub(w.began)
	if w.streak += last; time.Since(w.ended) > min(last/8, pollInterval) {
		w.streak = 0
	} else if w.streak > maxStreak {
		time.Sleep(pollInterval + time.Millisecond)
		w.streak = 0
	}
	w.began = time.Now()
	return nil
}

func (w *writer) end() {
	w.ended = time.Now()
	w.queue.End()
}

// queueWrite runs fn once no other write of this process is running.
func (s *Store) queueWrite(ctx context.Context, fn func() error) error {
	if err := s.writer.take(ctx); err != nil {
		return err
	}
	defer s.writer.end()
	if err := s.files.check(); err != nil {
		return wrap("begin a write", err)
	}
	return fn()
}

// write runs fn once, holding the database's write lock.
func (s *Store) write(ctx context.Context, p *pool, fn func(*transaction) error) error {
	return s.queueWrite(ctx, func() error {
		return p.transact(ctx, false, func(t *transaction) error {
			_, err := t.exec(lock)
			return err
		}, fn)
	})
}

// writeOne commits one statement, and returns the number of rows that it changed.
func (s *Store) writeOne(ctx context.Context, p *pool, doing, statement string, args ...any) (n int64, err error) {
	err = s.write(ctx, p, func(t *transaction) (err error) {
		if n, err = t.exec(statement, args...); err == nil {
			err = t.commit()
		}
		return wrap(doing, err)
	})
	return n, err
}
