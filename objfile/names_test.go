package objfile

import "testing"

func TestShortName(t *testing.T) {
	for raw, want := range map[string]string{
		"flush.isra.0.cold":                 "flush",
		"lock.0":                            "lock",
		"main.(*Server).run.func1":          "main.(*Server).run.func1",
		"runtime.mcall.abi0":                "runtime.mcall",
		"_ZN4shop9WarehouseIiE7reserveEv":   "shop::Warehouse::reserve",
		"_ZN4shop4sellEi.constprop.0":       "shop::sell",
		"_ZN4shop4nameB5cxx11Ev":            "shop::name",
		"_ZN4shop4CartlsEi":                 "shop::Cart::operator<<",
		"_ZNK4shop4CartptEv":                "shop::Cart::operator->",
		"_ZZ4mainENKUlvE_clEv":              "main::{lambda}::operator()",
		"_ZZ5blockvENK3$_0clEv":             "block::{lambda}::operator()",
		"lock_guard<std::vector<int> >":     "lock_guard",
		"_ZN4bank4move17h0123456789abcdefE": "bank::move",
		"_RNvCs1234_4bank8transfer":         "bank::transfer",
		"_ZN53_$LT$bank..Vault$u20$as$u20$core..ops..drop..Drop$GT$4drop17h0123456789abcdefE": "<bank::Vault as core::ops::drop::Drop>::drop",
	} {
		if got := ShortName(raw); got != want {
			t.Errorf("%s: got %s, want %s", raw, got, want)
		}
	}
}
