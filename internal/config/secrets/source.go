// Package secrets finds the values of the secrets that auth profiles name: at the host
// first, and then among those that admins have stored.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/store"
)

// ErrNotSet is for a secret that has no value.
var ErrNotSet = errors.New("not set")

// A Source has the secrets of all tenants. Any of its parts may be nil.
type Source struct {
	Host   func(ctx context.Context, tenant, name string) (string, error)
	State  store.State
	Cipher store.Cipher
	// NoAccounts says why users cannot connect their own accounts, if that is known to be so.
	NoAccounts error
}

// An unsetError is for a secret that neither the host nor the store has.
type unsetError struct {
	// hint is what the host says of where it has looked, if that may be shown.
	hint string
}

func (e *unsetError) Unwrap() error { return ErrNotSet }

func (e *unsetError) Error() string {
	if e.hint == "" {
		return "the host has none, and none is stored"
	}
	return e.hint + ", and none is stored"
}

// Value returns the value of a secret, which is not empty.
func (s Source) Value(ctx context.Context, tenant, name string) (string, error) {
	value, err := s.hostValue(ctx, tenant, name)
	if _, unset := errors.AsType[*unsetError](err); !unset || s.State == nil {
		return value, err
	}
	stored, errStored := s.Load(ctx, tenant, name)
	switch {
	case errors.Is(errStored, store.ErrNotFound):
		return "", err
	case sealed.IsUnreadable(errStored):
		return "", source.Failed("the tool's credential is stored, but the gateway cannot decrypt it", fmt.Errorf("reading %s failed (%w)", name, errStored), false)
	case errStored != nil:
		return "", source.Failed("the tool's credential is not available", fmt.Errorf("reading %s failed (%w)", name, errStored), true)
	}
	return stored.Value, nil
}

// hostValue returns an [*unsetError] only if the host plainly has no such secret. After
// any other failure, a stored value could be one that the host's has replaced.
func (s Source) hostValue(ctx context.Context, tenant, name string) (string, error) {
	if s.Host == nil {
		return "", &unsetError{}
	}
	value, err := s.Host(ctx, tenant, name)
	switch value = Trim(value); {
	case err == nil && value == "":
		return "", &unsetError{hint: "it is empty"}
	case errors.Is(err, ErrNotSet) && err.Error() != ErrNotSet.Error():
		return "", &unsetError{hint: err.Error()}
	case errors.Is(err, ErrNotSet), errors.Is(err, fs.ErrNotExist):
		return "", &unsetError{}
	case err != nil:
		return "", err
	}
	return value, nil
}

// Trim returns a value without what editors leave in a secret's file.
func Trim(value string) string {
	return strings.TrimRight(strings.TrimPrefix(value, "\ufeff"), "\r\n")
}
