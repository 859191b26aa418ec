package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/masterkey"
)

const (
	masterKeyVariable = "MCPGOV_MASTER_KEY"
	// otherKeysVariable holds the keys that only decrypt, with white space between.
	otherKeysVariable = "MCPGOV_OTHER_MASTER_KEYS"
)

// masterKeys are those of the environment.
type masterKeys struct {
	key    string
	others []string
}

func readMasterKeys(getenv func(string) string) (masterKeys, error) {
	keys := masterKeys{strings.TrimSpace(getenv(masterKeyVariable)), strings.Fields(getenv(otherKeysVariable))}
	if keys.key != "" {
		if _, err := masterkey.New(keys.key); err != nil {
			return keys, fmt.Errorf("%s: %w; make one with: openssl rand -base64 32", masterKeyVariable, err)
		}
	}
	if len(strings.Fields(keys.key)) > 1 { // It could never be one of the others, and so never be replaced.
		return keys, fmt.Errorf("%s holds one key, with no white space in it; others go in %s", masterKeyVariable, otherKeysVariable)
	}
	if len(keys.others) > 0 {
		if _, err := masterkey.New(keys.others[0], keys.others...); err != nil {
			return keys, fmt.Errorf("%s: %w", otherKeysVariable, err)
		}
	}
	return keys, nil
}

// derive returns the cipher and the ledger's keys for what -db names. They are nil for
// PostgreSQL without a key, since replicas would each generate another.
func (k masterKeys) derive(db string, logger *slog.Logger) (_ store.Cipher, _ *ledger.Keys, err error) {
	from := masterKeyVariable
	switch {
	case k.key != "":
	case db == inMemory:
		k.key = masterkey.Generate()
	case isPostgres(db):
		logger.Warn(masterKeyVariable + " is not set: until it is, secrets cannot be stored, users cannot connect their accounts, held results are not encrypted, and the audit log is not sealed")
		return nil, nil, nil
	default:
		from = db + ".key"
		if k.key, err = keyFile(from, logger); err != nil {
			return nil, nil, fmt.Errorf("the master key: %w; set %s to do without a file", err, masterKeyVariable)
		}
	}
	cipher, err := masterkey.New(k.key, k.others...)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", from, err)
	}
	keys, err := ledger.NewKeys(k.key, k.others...)
	return cipher, keys, err
}

// keyFile returns the key in a file, which it makes if there is none.
func keyFile(name string, logger *slog.Logger) (string, error) {
	key, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createWhole(name, masterkey.Generate()+"\n"); err == nil {
			logger.Info("made a master key; back it up apart from the database", "file", name)
		}
		if err == nil || errors.Is(err, fs.ErrExist) { // Another process was first.
			key, err = os.ReadFile(name)
		}
	}
	return strings.TrimSpace(string(key)), err
}

// createWhole makes a file of mode 0600, unless it exists. Nobody sees it half written,
// and it outlasts a power cut.
func createWhole(name, content string) error {
	draft, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), name); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(name)); err == nil {
		_ = errors.Join(folder.Sync(), folder.Close()) // Not every system can sync a folder.
	}
	return nil
}

// reencrypt has a running gateway encrypt every tenant's stored values with its present key.
func reencrypt(ctx context.Context, args []string, env environment) error {
	flags := flag.NewFlagSet("reencrypt", flag.ContinueOnError)
	address := urlFlag(flags)
	if operands, err := parse(flags, args, env); err != nil {
		return err
	} else if len(operands) > 0 {
		return usageError("reencrypt takes only -url: all tenants share the key")
	}
	remote, err := newRemote(*address, env.getenv)
	if err != nil {
		return err
	}
	tenants, err := remote.tenants(ctx)
	if err != nil {
		return err
	}
	var unreadable int
	for _, tenant := range tenants {
		answer, err := remote.do(ctx, http.MethodPost, tenant, "reencrypt", nil, nil)
		if err != nil {
			return explain("tenant "+tenant, err)
		}
		var counts mcpgov.Reencryption
		if json.Unmarshal(answer, &counts) != nil {
			return errNotAGateway
		}
		unreadable += counts.Unreadable
		fmt.Fprintf(env.stdout, "%s: %d encrypted again, %d already under this key, %d unreadable\n", tenant, counts.Reencrypted, counts.Current, counts.Unreadable)
	}
	if unreadable > 0 {
		return fmt.Errorf("some values cannot be decrypted, and are unchanged: add their key to the gateway's %s and run this again, or replace them", otherKeysVariable)
	}
	return nil
}
