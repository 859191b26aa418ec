package ledger_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/serve/follow"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/memory"
)

// withoutLedger returns a store whose tenant was made by a gateway that kept no ledger.
func withoutLedger(t *testing.T) *memory.Store {
	st := memory.New()
	earlier, err := mcpgov.New(mcpgov.Options{Store: st})
	require.NoError(t, err)
	(&site{Gateway: earlier, t: t}).change("helpdesk")
	require.NoError(t, earlier.Close(t.Context()))
	return st
}

func TestALogThatIsSetBackOrBegunAnewCannotAdoptAnInsertedRecord(t *testing.T) {
	for want, anew := range map[string]bool{"inserted forged": false, "rewritten": true} {
		synctest.Test(t, func(t *testing.T) {
			st, forged := withoutLedger(t), record("forged", payloadlog.OutcomeOK)
			require.NoError(t, st.Append(t.Context(), records("old", 2)))
			s := start(t, mcpgov.Options{Store: st})
			s.intact()
			adopting := s.head()
			s.stop()
			pass(25 * time.Hour)
			s = start(t, mcpgov.Options{Store: st})
			s.write(records("new", 2)...)
			pass(3 * time.Second)
			checkpoints := s.checkpoints()
			assert.Equal(t, 2, s.intact(checkpoints...).Adopted)
			s.stop()

			if head := s.head(); anew {
				beginning, err := st.Load(t.Context(), follow.AllTenants, "ledger/beginning")
				require.NoError(t, err)
				require.NoError(t, st.Delete(t.Context(), follow.AllTenants, beginning.Key, beginning.Version))
				require.NoError(t, st.Delete(t.Context(), tenant, head.Key, head.Version))
			} else {
				_, err := st.Swap(t.Context(), tenant, head.Key, head.Version, adopting.Value, time.Time{})
				require.NoError(t, err)
			}
			require.NoError(t, st.Append(t.Context(), []payloadlog.Record{forged}))
			s = start(t, mcpgov.Options{Store: st})
			assert.Equal(t, []string{want}, s.faults(s.export(), checkpoints...))
		})
	}
}

func TestTheOutcomeOfASealedIntentIsNeverAdopted(t *testing.T) {
	t.Parallel()
	s := start(t, mcpgov.Options{Store: withoutLedger(t)})
	r := record("crashed", payloadlog.OutcomeUnknown)
	s.write(r)
	s.intact()
	r.Outcome = payloadlog.OutcomeDenied
	require.NoError(t, s.audit.Append(t.Context(), []payloadlog.Record{r}))
	assert.Equal(t, []string{"edited crashed"}, s.faults(s.export()))
}

func TestRetentionCoversWhatAnEarlierVersionPrunesDuringAnUpgrade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := withoutLedger(t)
		require.NoError(t, st.Append(t.Context(), records("old", 3)))
		pass(55 * time.Minute)
		s := start(t, mcpgov.Options{Store: st, AuditRetention: time.Hour})
		pass(6 * time.Minute)
		pruned, err := st.Prune(t.Context(), time.Now().Add(-time.Hour))
		require.NoError(t, err)
		require.Equal(t, 3, pruned)
		pass(5 * time.Minute)
		s.intact()
	})
}
