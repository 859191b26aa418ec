package oidc

import (
	"cmp"
	"context"
	"crypto"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
)

const (
	// refreshAfter is the age at which keys that are in use are fetched again.
	refreshAfter = time.Minute
	// fetchPause is the least time between two fetches, whatever tokens arrive.
	fetchPause     = 5 * time.Second
	fetchTimeout   = 5 * time.Second
	defaultKeyAge  = 15 * time.Minute
	maxKeySetBytes = 1 << 20
)

// A keySet keeps the issuer's keys. That of go-oidc would fetch for every bad
// token, keep a withdrawn key until then, and report an outage as a bad signature.
type keySet struct {
	url    string
	client *http.Client
	maxAge time.Duration
	logger *slog.Logger
	now    func() time.Time

	current atomic.Pointer[fetched]
	// turn is held to fetch, and guards the time and the result of the last attempt.
	turn      chan struct{}
	attempted time.Time
	failure   error
}

type fetched struct {
	keys []jose.JSONWebKey
	at   time.Time
}

func newKeySet(ctx context.Context, client *http.Client, opts Options, now func() time.Time) (*keySet, error) {
	s := &keySet{url: opts.KeysURL, client: client, maxAge: cmp.Or(opts.MaxKeyAge, defaultKeyAge), logger: opts.Logger, now: now, turn: make(chan struct{}, 1)}
	s.fetch(ctx)
	return s, s.failure
}

// find returns the keys that may have signed a token with this header. The error
// says that it cannot be known whether there are any.
func (s *keySet) find(ctx context.Context, header jose.Header) ([]crypto.PublicKey, error) {
	keys, age := s.trusted(header)
	switch {
	case len(keys) > 0 && age < refreshAfter:
		return keys, nil
	case len(keys) > 0:
		// One request waits for the issuer. The others have no need to.
		select {
		case s.turn <- struct{}{}:
		default:
			return keys, nil
		}
	default:
		select {
		case s.turn <- struct{}{}:
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the issuer's keys: %w", ctx.Err())
		}
	}
	defer func() { <-s.turn }()
	if s.now().Sub(s.attempted) >= fetchPause {
		// A caller who hangs up must not make the issuer seem down to the rest.
		if s.fetch(context.WithoutCancel(ctx)); s.failure != nil {
			s.logger.WarnContext(ctx, "mcpgov: the issuer's keys are not available", "error", s.failure)
		}
	}
	if keys, _ = s.trusted(header); len(keys) > 0 {
		return keys, nil
	}
	return nil, s.failure
}

// trusted returns the keys at hand that fit the header, and their age.
func (s *keySet) trusted(header jose.Header) (keys []crypto.PublicKey, age time.Duration) {
	current := s.current.Load()
	if age = s.now().Sub(current.at); age >= s.maxAge {
		return nil, age
	}
	for _, key := range current.keys {
		if (header.KeyID == "" || key.KeyID == header.KeyID) && (key.Algorithm == "" || key.Algorithm == header.Algorithm) {
			keys = append(keys, key.Key)
		}
	}
	return keys, age
}

func (s *keySet) fetch(ctx context.Context) {
	began := s.now()
	keys, err := s.download(ctx)
	s.attempted, s.failure = s.now(), nil
	if err != nil {
		s.failure = fmt.Errorf("fetching the issuer's keys: %w", err)
		return
	}
	s.current.Store(&fetched{keys, began})
}

func (s *keySet) download(ctx context.Context) (keys []jose.JSONWebKey, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Cache-Control", "no-cache")
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d", resp.StatusCode)
	}
	var set struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxKeySetBytes)).Decode(&set); err != nil || set.Keys == nil {
		return nil, fmt.Errorf("its answer is not a key set of at most %d bytes", maxKeySetBytes)
	}
	for _, text := range set.Keys {
		// RFC 7517, section 5, has keys that are not understood ignored.
		var key jose.JSONWebKey
		if json.Unmarshal(text, &key) == nil && key.IsPublic() && cmp.Or(key.Use, "sig") == "sig" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}
