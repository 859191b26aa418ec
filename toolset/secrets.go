package toolset

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/internal/config/secrets"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// KindSecret is the kind of a change to a stored secret, which tells no value.
const KindSecret Kind = "secret"

// maxSecretBytes leaves room for a chain of certificates.
const maxSecretBytes = 64 << 10

// A Secret is what can be read of a stored secret, which is never its value.
type Secret struct {
	Name  string    `json:"name"`
	SetBy string    `json:"setBy,omitempty"`
	SetAt time.Time `json:"setAt,omitzero"`
	// Unreadable reports that this gateway cannot decrypt it, nor tell who set it.
	Unreadable bool `json:"unreadable,omitempty"`
	// Overridden reports that the host has a value for the name, which calls use instead.
	Overridden bool `json:"overridden,omitempty"`
}

// Secrets are the values that a tenant's admins have stored for its auth profiles. They
// are encrypted, bound to their tenant and name, and in no export, plan or history.
//
// Only an admin can use these methods, and not within [Admin.Atomically].
type Secrets struct {
	scope txn.Scope
}

// Secrets returns the tenant's stored secrets.
func (a *Admin) Secrets() Secrets { return Secrets{a.scope()} }

// Available returns nil if secrets can be stored. Otherwise a [problem.List] says what the gateway
// lacks: a cipher, or a store that is a store.State.
func (s Secrets) Available() error {
	switch {
	case s.scope.Secrets.Cipher == nil:
		return problem.List{{Message: "no secret can be stored, because the gateway has no cipher: give it a master key (Options.Cipher)"}}
	case s.scope.Secrets.State == nil:
		return problem.List{{Message: "no secret can be stored, because the store does not implement store.State"}}
	}
	return nil
}

// Set stores a value, in place of any that the name has. The next call on any replica uses it.
func (s Secrets) Set(ctx context.Context, name, value string) (Secret, error) {
	if err := s.scope.RequireOutside(access.Admin); err != nil {
		return Secret{}, err
	}
	stored := secrets.Stored{Value: secrets.Trim(value), SetBy: s.scope.Actor.Name, SetAt: time.Now().UTC()}
	var problems problem.List
	problems.Add("", s.Available())
	problems.Add("name", names.Secret(name))
	problems.Add("value", validSecret(stored.Value))
	if len(problems) > 0 {
		return Secret{}, problems
	}
	encrypted, err := s.scope.Secrets.Seal(ctx, s.scope.Tenant, name, stored)
	if err != nil {
		return Secret{}, err
	}
	action := ActionUpdate
	if _, err := s.entry(ctx, name); errors.Is(err, problem.ErrNotFound) {
		action = ActionCreate
	} else if err != nil {
		return Secret{}, err
	}
	if err := s.write(ctx, action, name, encrypted); err != nil {
		return Secret{}, err
	}
	return s.describe(ctx, store.Entry{Key: secrets.Prefix + name, Value: encrypted})[0], nil
}

func validSecret(value string) error {
	switch {
	case strings.TrimSpace(value) == "":
		return errors.New("is required")
	case len(value) > maxSecretBytes:
		return fmt.Errorf("is longer than %d bytes", maxSecretBytes)
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return errors.New("must be text")
	}
	return nil
}

// Delete deletes a stored secret, even one that a profile names or that cannot be decrypted.
func (s Secrets) Delete(ctx context.Context, name string) error {
	if _, err := s.entry(ctx, name); err != nil {
		return err
	}
	return s.write(ctx, ActionDelete, name, nil)
}

// write records a change and then makes it. The two cannot share a transaction, and in
// this order no value ever changes without a record.
func (s Secrets) write(ctx context.Context, action Action, name string, encrypted []byte) error {
	err := s.scope.Update(ctx, access.Admin, func(tx *txn.Tx) error {
		return txn.Record[Secret](tx, txn.Change{Action: string(action), Kind: txn.Secret, Name: name}, nil, nil)
	})
	if err != nil {
		return err
	}
	// What is on record is made, even if the admin hangs up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return s.scope.Secrets.Write(ctx, s.scope.Tenant, name, encrypted)
}

// Get describes a stored secret, or returns [problem.ErrNotFound].
func (s Secrets) Get(ctx context.Context, name string) (Secret, error) {
	entry, err := s.entry(ctx, name)
	if err != nil {
		return Secret{}, err
	}
	return s.describe(ctx, entry)[0], nil
}

func (s Secrets) entry(ctx context.Context, name string) (store.Entry, error) {
	if err := s.scope.RequireOutside(access.Admin); err != nil {
		return store.Entry{}, err
	}
	// The name is not repeated, as it may be a value in the wrong place.
	missing := fmt.Errorf("a stored secret of that name: %w", problem.ErrNotFound)
	if s.scope.Secrets.State == nil || names.Secret(name) != nil {
		return store.Entry{}, missing
	}
	entry, err := s.scope.Secrets.State.Load(ctx, s.scope.Tenant, secrets.Prefix+name)
	if errors.Is(err, store.ErrNotFound) {
		return entry, missing
	}
	return entry, err
}

// Find returns a page of the stored secrets in name order, and the cursor of the next
// page, which is empty on the last.
func (s Secrets) Find(ctx context.Context, q Query) (items []Secret, next string, err error) {
	if err := s.scope.RequireOutside(access.Admin); err != nil || s.scope.Secrets.State == nil {
		return nil, "", err
	}
	if q.After != "" && names.Slug(q.After) != nil {
		return nil, "", problem.List{{Path: "after", Message: "is not a cursor that this list returned"}}
	}
	listed, words := txn.Pager[store.Entry]{Limit: q.Limit}, txn.WordsOf(q.Search)
	for entry, err := range sealed.Entries(ctx, s.scope.Secrets.State, s.scope.Tenant, secrets.Prefix, q.After) {
		if err != nil {
			return nil, "", err
		}
		if name := secretName(entry); words.In(name) && !listed.Add(name, entry) {
			break
		}
	}
	return s.describe(ctx, listed.Items...), listed.Next, nil
}

func secretName(entry store.Entry) string { return strings.TrimPrefix(entry.Key, secrets.Prefix) }

func (s Secrets) describe(ctx context.Context, entries ...store.Entry) []Secret {
	described, named := make([]Secret, len(entries)), make([]string, len(entries))
	for i, entry := range entries {
		named[i] = secretName(entry)
	}
	atHost := s.scope.Secrets.AtHost(ctx, s.scope.Tenant, named)
	for i, name := range named {
		stored, err := s.scope.Secrets.Open(ctx, s.scope.Tenant, name, entries[i].Value)
		described[i] = Secret{Name: name, SetBy: stored.SetBy, SetAt: stored.SetAt, Unreadable: err != nil, Overridden: atHost[name]}
	}
	return described
}
