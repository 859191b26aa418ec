package sqlite_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

const childPath = "MCPGOV_TEST_SQLITE_CHILD"

// writeUntilKilled prints each revision once it, its audit record and its mark in
// a shared entry are committed.
func writeUntilKilled(path string) error {
	ctx := context.Background()
	s, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	for {
		revision, err := s.Update(ctx, "acme", func(tx store.Tx) error {
			return errors.Join(put(fmt.Sprint("a", tx.Revision()))(tx), put(fmt.Sprint("b", tx.Revision()))(tx))
		})
		if err != nil {
			return err
		}
		if err := s.Append(ctx, []payloadlog.Record{{Tenant: "acme", ExecutionID: fmt.Sprint(revision)}}); err != nil {
			return err
		}
		for err = store.ErrConflict; errors.Is(err, store.ErrConflict); {
			marks, _ := s.Load(ctx, "acme", "marks") // A wrong guess is a conflict.
			_, err = s.Swap(ctx, "acme", "marks", marks.Version, fmt.Appendf(marks.Value, "[%d]", revision), time.Time{})
		}
		if err != nil {
			return err
		}
		if _, err := fmt.Println(revision); err != nil {
			return err
		}
	}
}

func TestProcessesThatShareANewFileLoseNothingWhenKilled(t *testing.T) {
	t.Parallel()
	const processes, rounds = 3, 10
	path := newPath(t)
	self, err := os.Executable()
	require.NoError(t, err)

	acknowledged := make(chan string, processes*rounds)
	var wg sync.WaitGroup
	for range processes {
		child := exec.CommandContext(t.Context(), self)
		child.Env, child.Stderr = append(os.Environ(), childPath+"="+path), os.Stderr
		out, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		wg.Go(func() {
			lines := bufio.NewScanner(out)
			for i := 0; i < rounds && lines.Scan(); i++ {
				acknowledged <- lines.Text()
			}
			assert.NoError(t, child.Process.Kill())
			assert.Error(t, child.Wait())
		})
	}
	wg.Wait()
	close(acknowledged)
	require.Len(t, acknowledged, processes*rounds)

	s := open(t, path)
	marks, err := s.Load(t.Context(), "acme", "marks")
	require.NoError(t, err)
	require.NoError(t, s.View(t.Context(), "acme", func(tx store.ReadTx) error {
		for id := range acknowledged {
			revision, err := strconv.Atoi(id)
			require.NoError(t, err)
			assert.LessOrEqual(t, revision, int(tx.Revision()))
			assert.Equal(t, 1, strings.Count(string(marks.Value), "["+id+"]"))
			records, _, err := s.Query(t.Context(), payloadlog.Query{Tenant: "acme", ExecutionID: id})
			require.NoError(t, err)
			assert.Len(t, records, 1)
		}
		docs, err := tx.List("tool", "", store.Page{})
		assert.Equal(t, 2*int(tx.Revision()), len(docs), "every update is whole")
		return err
	}))
}
