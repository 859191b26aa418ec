package session

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
)

const (
	recordKey, changedKey = "record", "changed"
	// A record lasts for recordLifetime after it was last changed or followed.
	recordLifetime = 24 * time.Hour
	// signalLifetime is how long a change or a cancellation waits for a replica to look.
	signalLifetime = 30 * time.Second
)

// A Record is what a client has told its session. Most have none, and then it is zero.
type Record struct {
	// LogLevel is "" until the client sets one.
	LogLevel string `json:"logLevel,omitempty"`
	// Subscriptions are the URIs of resources.
	Subscriptions []string `json:"subscriptions,omitempty"`
	// Servers may have log lines and questions for the session's stream.
	Servers []Server `json:"servers,omitempty"`
}

// Level returns the least severe level of the log lines that the client gets.
func (r Record) Level() string {
	if r.LogLevel == "" {
		return "info"
	}
	return r.LogLevel
}

type storedRecord struct {
	Record
	Ended bool `json:"ended,omitempty"`
}

// Record returns the session's record, or [ErrUnknown] if it has ended on any replica.
func (s Session) Record(ctx context.Context) (Record, error) {
	stored, err := s.keeper.mailbox.Read(ctx, s.caller.Tenant, s.key(recordKey))
	if err != nil {
		return Record{}, err
	}
	r, err := s.decode(stored)
	return r.Record, err
}

func (s Session) decode(stored []byte) (r storedRecord, err error) {
	if len(stored) > 0 {
		err = json.Unmarshal(stored, &r)
	}
	if lost := stored != nil && len(stored) == 0; lost || r.Ended { // Its key has been retired, or the client has ended it.
		s.keeper.noteEnded(s.ID)
		return storedRecord{}, ErrUnknown
	}
	return r, err
}

// Update changes the record, unless change fails. It may call change more than once.
func (s Session) Update(ctx context.Context, change func(*Record) error) error {
	return s.publish(ctx, func(r *storedRecord) error { return change(&r.Record) })
}

// End ends the session, or returns [ErrUnknown] if it has ended already.
func (s Session) End(ctx context.Context) error {
	err := s.publish(ctx, func(r *storedRecord) error {
		*r = storedRecord{Ended: true}
		return nil
	})
	if err == nil {
		s.keeper.noteEnded(s.ID)
	}
	return err
}

// publish changes the record, and tells whoever follows it.
func (s Session) publish(ctx context.Context, change func(*storedRecord) error) error {
	if err := s.Spend(); err != nil {
		return err
	}
	if err := s.write(ctx, change); err != nil {
		return err
	}
	return s.signal(ctx, changedKey)
}

func (s Session) write(ctx context.Context, change func(*storedRecord) error) error {
	return s.keeper.mailbox.Update(ctx, s.caller.Tenant, s.key(recordKey), time.Now().Add(recordLifetime), func(old []byte) ([]byte, error) {
		r, err := s.decode(old)
		if err == nil {
			err = change(&r)
		}
		if err != nil {
			return nil, err
		}
		return json.Marshal(r)
	})
}

func (s Session) signal(ctx context.Context, name string) error {
	err := s.keeper.mailbox.Post(ctx, s.caller.Tenant, s.key(name), nil, time.Now().Add(signalLifetime))
	if errors.Is(err, mailbox.ErrFull) {
		return nil
	}
	return err
}

// Follow yields the record now, and again after each change on any replica. It stops when
// the session or ctx ends, or the gateway closes, and waits out a failure of the store.
// Of several that follow one session, one is told of each change, and all of its end.
func (s Session) Follow(ctx context.Context) iter.Seq[Record] {
	const retryPause, renewalPause = time.Second, time.Hour
	return func(yield func(Record) bool) {
		for ctx.Err() == nil {
			pause := renewalPause
			r, err := s.Record(ctx)
			switch {
			case errors.Is(err, ErrUnknown):
				_ = s.signal(ctx, changedKey) // For the next who follows. Or else it finds out within renewalPause.
				return
			case err != nil:
				pause = retryPause
			case !yield(r):
				return
			}
			limited, cancel := context.WithTimeout(ctx, pause)
			_, err = s.keeper.mailbox.Await(limited, s.caller.Tenant, s.key(changedKey))
			cancel()
			if errors.Is(err, mailbox.ErrClosed) {
				return
			}
			if errors.Is(err, context.DeadlineExceeded) && (r.LogLevel != "" || r.Subscriptions != nil || r.Servers != nil) {
				_ = s.write(ctx, func(*storedRecord) error { return nil }) // There are many more chances to renew it.
			}
		}
	}
}
