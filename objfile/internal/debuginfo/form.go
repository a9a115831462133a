package debuginfo

import "lockspy/objfile/internal/wire"

// form is how a value is encoded: DW_FORM_* in section 7.5.6 of DWARF 5.
type form uint16

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
)

func (f form) isLocalReference() bool { return formRef1 <= f && f <= formRefUdata }

func (f form) isAddressIndex() bool { return f == formAddrx || formAddrx1 <= f && f <= formAddrx4 }

// encoding is what the size of a value depends on. An address has 8 bytes.
type encoding struct{ version, offsetSize uint64 }

// value is an attribute as it is stored. Its form is 0 if the attribute is absent.
type value struct {
	form   form
	number uint64
	block  []byte
}

// size returns the bytes that a value takes, if that is fixed.
func (c encoding) size(f form) (size uint64, fixed bool) {
	switch f {
	case formFlagPresent, formImplicitConst:
		return 0, true
	case formData1, formRef1, formFlag, formStrx1, formAddrx1:
		return 1, true
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2, true
	case formStrx3, formAddrx3:
		return 3, true
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4, true
	case formAddr, formData8, formRef8, formRefSig8, formRefSup8:
		return 8, true
	case formRefAddr:
		if c.version == 2 {
			return 8, true
		}
		return c.offsetSize, true
	case formStrp, formLineStrp, formSecOffset, formStrpSup, formGNURefAlt, formGNUStrpAlt:
		return c.offsetSize, true
	default:
		return 0, false
	}
}

// read consumes a value, and returns its number or its bytes.
func (c encoding) read(r *wire.Reader, f form) (number uint64, block []byte) {
	if size, fixed := c.size(f); fixed {
		return r.Uint(size), nil
	}
	return readVarying(r, f)
}

// readVarying is read for a form whose size is not fixed.
func readVarying(r *wire.Reader, f form) (number uint64, block []byte) {
	switch f {
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx:
		return r.ULEB(), nil
	case formSdata:
		return uint64(r.SLEB()), nil
	case formString:
		return 0, r.CString()
	case formBlock1:
		return 0, r.Bytes(r.Uint(1))
	case formBlock2:
		return 0, r.Bytes(r.Uint(2))
	case formBlock4:
		return 0, r.Bytes(r.Uint(4))
	case formBlock, formExprloc:
		return 0, r.Bytes(r.ULEB())
	case formData16:
		return 0, r.Bytes(16)
	default:
		panic("unknown form")
	}
}

func (u *unit) text(v value) string {
	d := u.data
	switch v.form {
	case formString:
		return wire.String(v.block)
	case formStrp:
		return stringAt(d.str, v.number)
	case formLineStrp:
		return stringAt(d.lineStr, v.number)
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4:
		return stringAt(d.str, wordAt(d.strOffsets, u.strOffsetsBase+v.number*u.offsetSize, u.offsetSize))
	case formGNUStrpAlt, formStrpSup:
		if d.shared != nil {
			return stringAt(d.shared.str, v.number)
		}
	default:
	}
	return ""
}

func (u *unit) address(v value) uint64 {
	if v.form.isAddressIndex() {
		return u.indexedAddress(v.number)
	}
	return v.number
}

func (u *unit) indexedAddress(index uint64) uint64 { return wordAt(u.data.addr, u.addrBase+8*index, 8) }
