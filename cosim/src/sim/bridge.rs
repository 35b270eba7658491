//! The C++ side of a model: see `cpp/instance.h`.

pub(super) use ffi::Instance;
pub(crate) use ffi::new_plain_loop;

#[cxx::bridge(namespace = "nvl")]
mod ffi {
    unsafe extern "C++" {
        include!("instance.h");

        type Instance;

        fn add_plusarg(self: Pin<&mut Instance>, argument: &CxxString);
        fn start(
            self: Pin<&mut Instance>,
            contents: i32,
            seed: i32,
            wave: &CxxString,
            coverage: &CxxString,
        ) -> Result<()>;
        /// # Safety
        /// `start` has succeeded, and `ports` points to this model's `struct nvl_ports`.
        unsafe fn eval(self: Pin<&mut Instance>, ports: *mut u8, picoseconds: u64) -> Result<()>;
    }

    unsafe extern "C++" {
        include!("plain_loop.h");

        type PlainLoop;

        fn new_plain_loop() -> UniquePtr<PlainLoop>;
        fn run(self: Pin<&mut PlainLoop>, clocks: u64) -> u64;
    }

    impl UniquePtr<Instance> {}
}

// SAFETY: each instance has its own Verilator context, which it selects at every call.
unsafe impl Send for Instance {}

pub(super) type NewInstance = unsafe extern "C" fn() -> *mut std::ffi::c_void;

unsafe extern "C" {
    /// Makes an instance of the model that the build script linked in.
    pub(super) fn nvl_new_instance() -> *mut std::ffi::c_void;
}
