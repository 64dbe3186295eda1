//! Writes what a linker takes in place of a library: an ELF stub, or an import library.

use std::io::Cursor;

use anyhow::Result;
use ar_archive_writer::{COFFShortExport, MachineTypes};
use object::elf;
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};

use crate::model::Platform;

/// The largest page that a kernel for these processors has.
const PAGE: u64 = 1 << 16;

/// A shared library whose functions all return `status`. Like NVIDIA's stubs, it can be loaded.
pub(super) fn shared_library(
    platform: &Platform,
    soname: &str,
    functions: &[&str],
    status: u8,
) -> Result<Vec<u8>> {
    let (machine, code) = if platform.as_str().ends_with("x86_64") {
        // mov eax, status; ret
        (elf::EM_X86_64, vec![0xb8, status, 0, 0, 0, 0xc3])
    } else {
        // mov w0, status; ret
        (
            elf::EM_AARCH64,
            [0x5280_0000 | u32::from(status) << 5, 0xd65f_03c0].map(u32::to_le_bytes).concat(),
        )
    };
    let mut bytes = Vec::new();
    let mut writer = Writer::new(object::Endianness::Little, true, &mut bytes);
    let count = u32::try_from(functions.len())? + 1;

    writer.reserve_file_header();
    writer.reserve_program_headers(4);
    writer.reserve_null_section_index();
    writer.reserve_hash_section_index();
    writer.reserve_dynsym_section_index();
    writer.reserve_dynstr_section_index();
    let (text_name, text) = (writer.add_section_name(b".text"), writer.reserve_section_index());
    writer.reserve_dynamic_section_index();
    writer.reserve_shstrtab_section_index();
    let soname = writer.add_dynamic_string(soname.as_bytes());
    writer.reserve_null_dynamic_symbol_index();
    let mut names = Vec::new();
    for function in functions {
        writer.reserve_dynamic_symbol_index();
        names.push(writer.add_dynamic_string(function.as_bytes()));
    }
    let hash = writer.reserve_hash(count, count) as u64;
    let symbols = writer.reserve_dynsym() as u64;
    let strings = writer.reserve_dynstr() as u64;
    let strings_size = writer.reserved_len() as u64 - strings;
    let start = writer.reserve(code.len(), 16);
    let table = [
        (elf::DT_HASH, hash),
        (elf::DT_SYMTAB, symbols),
        (elf::DT_SYMENT, 24),
        (elf::DT_STRTAB, strings),
        (elf::DT_STRSZ, strings_size),
        (elf::DT_NULL, 0),
    ];
    let dynamic = writer.reserve_dynamic(table.len() + 1) as u64;
    let dynamic_size = writer.reserved_len() as u64 - dynamic;
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_DYN,
        e_machine: machine,
        e_entry: 0,
        e_flags: 0,
    })?;
    writer.write_align_program_headers();
    for segment in segments(dynamic, dynamic_size) {
        writer.write_program_header(&segment);
    }
    writer.write_hash(count, count, |index| {
        Some(elf::hash(functions.get((index as usize).checked_sub(1)?)?.as_bytes()))
    });
    writer.write_null_dynamic_symbol();
    for name in names {
        writer.write_dynamic_symbol(&Sym {
            name: Some(name),
            section: Some(text),
            st_info: elf::STB_GLOBAL << 4 | elf::STT_FUNC,
            st_other: elf::STV_DEFAULT,
            st_shndx: 0,
            st_value: start as u64,
            st_size: code.len() as u64,
        });
    }
    writer.write_dynstr();
    writer.pad_until(start);
    writer.write(&code);
    writer.write_align_dynamic();
    writer.write_dynamic_string(elf::DT_SONAME, soname)?;
    for (tag, value) in table {
        writer.write_dynamic(tag, value)?;
    }
    writer.write_shstrtab();
    writer.write_null_section_header();
    writer.write_hash_section_header(hash);
    writer.write_dynsym_section_header(symbols, 1);
    writer.write_dynstr_section_header(strings);
    writer.write_section_header(&text_header(text_name, start as u64, code.len() as u64));
    writer.write_dynamic_section_header(dynamic + PAGE);
    writer.write_shstrtab_section_header();
    Ok(bytes)
}

/// Everything before the dynamic table is code. The loader writes to that table.
fn segments(dynamic: u64, size: u64) -> [ProgramHeader; 4] {
    let writable = elf::PF_R | elf::PF_W;
    let rows = [
        (elf::PT_LOAD, elf::PF_R | elf::PF_X, 0, 0, dynamic, PAGE),
        (elf::PT_LOAD, writable, dynamic, dynamic + PAGE, size, PAGE),
        (elf::PT_DYNAMIC, writable, dynamic, dynamic + PAGE, size, 8),
        (elf::PT_GNU_STACK, writable, 0, 0, 0, 16),
    ];
    rows.map(|(p_type, p_flags, p_offset, address, size, p_align)| ProgramHeader {
        p_type,
        p_flags,
        p_offset,
        p_vaddr: address,
        p_paddr: address,
        p_filesz: size,
        p_memsz: size,
        p_align,
    })
}

fn text_header(name: object::write::StringId, start: u64, size: u64) -> SectionHeader {
    SectionHeader {
        name: Some(name),
        sh_type: elf::SHT_PROGBITS,
        sh_flags: (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into(),
        sh_addr: start,
        sh_offset: start,
        sh_size: size,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: 16,
        sh_entsize: 0,
    }
}

pub(super) fn import_library(dll: &str, functions: &[&str]) -> Result<Vec<u8>> {
    let export = |name: &&str| COFFShortExport {
        name: (*name).into(),
        ext_name: None,
        symbol_name: None,
        import_name: None,
        export_as: None,
        ordinal: 0,
        noname: false,
        data: false,
        private: false,
        constant: false,
    };
    let (exports, mut bytes): (Vec<_>, _) =
        (functions.iter().map(export).collect(), Cursor::new(Vec::new()));
    ar_archive_writer::write_import_library(
        &mut bytes,
        dll,
        &exports,
        MachineTypes::AMD64,
        false,
        true,
        &[],
    )?;
    Ok(bytes.into_inner())
}
