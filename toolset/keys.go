package toolset

import (
	"context"

	"github.com/mcpgov/mcpgov/internal/config/apikey"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// Keys are the API keys of one client application. Only an admin may read or
// change them. A change takes effect on the next request, at every replica.
type Keys struct {
	scope  txn.Scope
	client string
}

// Keys returns the keys of the named client application.
func (a *Admin) Keys(client string) Keys { return Keys{scope: a.scope(), client: client} }

type storedKey = txn.Object[apikey.Stored]

func keys() txn.Table[apikey.Stored] { return txn.Table[apikey.Stored]{Kind: txn.Key} }

// Create makes a key, and returns it with its secret, which cannot be read again.
func (k Keys) Create(ctx context.Context, key clientapp.Key) (created clientapp.Key, secret string, err error) {
	secret = apikey.NewSecret()
	created, err = txn.Write(ctx, k.scope, access.Admin, func(tx *txn.Tx) (clientapp.Key, error) {
		clientID, err := tx.ID(txn.Client, k.client)
		if err != nil {
			return key, err
		}
		o := storedKey{ID: tx.NewID(), Value: apikey.Stored{ClientID: clientID, Hash: apikey.HashOf(secret)}}
		o.Value.Key.CreatedAt = tx.Now
		return k.save(tx, "create", o, edited(o, key))
	})
	if err != nil {
		return created, "", err
	}
	return created, secret, nil
}

// Get returns the key with the ID.
func (k Keys) Get(ctx context.Context, id string) (clientapp.Key, error) {
	return txn.Read(ctx, k.scope, access.Admin, func(tx *txn.Tx) (clientapp.Key, error) {
		o, err := k.find(tx, id, 0)
		return presentKey(o), err
	})
}

// List returns a page of keys, oldest first, and the cursor of the next page,
// which is empty on the last.
func (k Keys) List(ctx context.Context, page store.Page) (items []clientapp.Key, next string, err error) {
	return k.Find(ctx, Query{After: page.After, Limit: page.Limit})
}

// Update replaces the name, description, expiry and claims of the key with key.ID.
// A revoked key cannot be changed.
func (k Keys) Update(ctx context.Context, key clientapp.Key) (clientapp.Key, error) {
	return txn.Write(ctx, k.scope, access.Admin, func(tx *txn.Tx) (clientapp.Key, error) {
		o, err := k.find(tx, key.ID, key.Version)
		if err != nil {
			return key, err
		}
		if o.Value.Key.Status(tx.Now) == clientapp.Revoked {
			return key, problem.List{{Message: "the key is revoked, which is for good; create another"}}
		}
		return k.save(tx, "update", o, edited(o, key))
	})
}

// Revoke stops a key for good, and keeps its record.
func (k Keys) Revoke(ctx context.Context, id string) (revoked clientapp.Key, err error) {
	err = k.scope.Update(ctx, access.Admin, func(tx *txn.Tx) error {
		o, err := k.find(tx, id, 0)
		if err != nil {
			return err
		}
		key := o.Value.Key
		if key.RevokedAt.IsZero() {
			key.RevokedAt = tx.Now
		}
		revoked, err = k.save(tx, "revoke", o, key)
		return err
	})
	if err != nil {
		return clientapp.Key{}, err
	}
	return revoked, nil
}

// Delete removes a key, if version is its current one or zero.
func (k Keys) Delete(ctx context.Context, id string, version int64) error {
	return k.scope.Update(ctx, access.Admin, func(tx *txn.Tx) error {
		o, err := k.find(tx, id, version)
		if err != nil {
			return err
		}
		return deleteKey(tx, k.client, o)
	})
}

// find returns one of this client's keys. Another client's is not found.
func (k Keys) find(tx *txn.Tx, id string, version int64) (storedKey, error) {
	clientID, err := tx.ID(txn.Client, k.client)
	if err != nil {
		return storedKey{}, err
	}
	o, err := keys().Get(tx, id)
	if err != nil {
		return storedKey{}, err
	}
	if o.Value.ClientID != clientID {
		return storedKey{}, txn.NotFound(txn.Key, id)
	}
	return o, o.CheckVersion(txn.Key, version)
}

// edited returns the stored key with those fields of edit that an admin may set.
func edited(o storedKey, edit clientapp.Key) clientapp.Key {
	key := o.Value.Key
	key.Name, key.Description, key.ExpiresAt, key.Claims = edit.Name, edit.Description, edit.ExpiresAt.UTC(), edit.Claims.Clone()
	return key
}

func (k Keys) save(tx *txn.Tx, action string, o storedKey, key clientapp.Key) (clientapp.Key, error) {
	if err := key.Validate(); err != nil {
		return key, err
	}
	var before *clientapp.Key
	if o.Version != 0 {
		if before = new(presentKey(o)); txn.Same(o.Value.Key, key) {
			return *before, nil
		}
	}
	o.Name, o.Value.Key = key.Name, key
	o, err := keys().Put(tx, o)
	if err != nil {
		return key, err
	}
	key = presentKey(o)
	return key, txn.Record(tx, keyChange(action, k.client, o), before, &key)
}

func deleteKeys(tx *txn.Tx, client txn.Object[clientapp.Client]) error {
	all, err := keysOf(tx, client.ID, nil, "", &txn.Pager[string]{})
	if err != nil {
		return err
	}
	for _, o := range all {
		if err := deleteKey(tx, client.Name, o); err != nil {
			return err
		}
	}
	return nil
}

func deleteKey(tx *txn.Tx, client string, o storedKey) error {
	if err := keys().Delete(tx, o.ID); err != nil {
		return err
	}
	return txn.Record(tx, keyChange("delete", client, o), new(presentKey(o)), nil)
}

// keysOf returns as many of a client's keys with the words as the page takes.
func keysOf(tx *txn.Tx, clientID string, words txn.Words, after string, page *txn.Pager[string]) ([]storedKey, error) {
	for key, err := range tx.KeysOf(clientID, after) {
		if err != nil {
			return nil, err
		}
		if words.BeyondID(key.ID).In(key.Name) && !page.Add(key.ID, key.ID) {
			break
		}
	}
	return keys().GetAll(tx, page.Items)
}

func presentKey(o storedKey) clientapp.Key {
	key := o.Value.Key.Clone()
	key.ID, key.Version, key.Unknown = o.ID, o.Version, o.Unknown.String()
	return key
}

func keyChange(action, client string, o storedKey) txn.Change {
	return txn.Change{Action: action, Kind: txn.Key, Name: client + "/" + o.ID}
}
